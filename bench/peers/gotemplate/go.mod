module peer

go 1.21

require github.com/Masterminds/sprig/v3 v3.3.0
