module goja-peer

go 1.26.0

require github.com/dop251/goja v0.0.0-20261203221755-2444fb574d84
