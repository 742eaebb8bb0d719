module peer

go 1.21

require github.com/d5/tengo/v2 v2.17.0
