// Runs a script's process function on goja over a URL's JSON Lines. usage: goja URL SCRIPT
package main

import (
	"bufio"
	"encoding/json"
	"log"
	"net/http"
	"os"

	"github.com/dop251/goja"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	source, err := os.ReadFile(os.Args[2])
	check(err)
	vm := goja.New()
	_, err = vm.RunString(string(source))
	check(err)
	process, found := goja.AssertFunction(vm.Get("process"))
	if !found {
		log.Fatal("the script does not define process")
	}

	reply, err := http.Get(os.Args[1])
	check(err)
	out := bufio.NewWriter(os.Stdout)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for decoder := json.NewDecoder(reply.Body); decoder.More(); {
		var item any
		check(decoder.Decode(&item))
		result, err := process(goja.Undefined(), vm.ToValue(item))
		check(err)
		switch value := result.Export().(type) {
		case nil:
		case []any:
			for _, record := range value {
				check(encoder.Encode(record))
			}
		default:
			check(encoder.Encode(value))
		}
	}
	check(out.Flush())
}
