// Usage: peer TEMPLATE ROUNDS < records.jsonl
// Renders each record that many times, and prints its text as a JSON string.
package main

import (
	"bytes"
	"encoding/json"
	"log"
	"os"
	"strconv"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func withIntegers(value any) any {
	switch v := value.(type) {
	case float64:
		if v == float64(int64(v)) {
			return int64(v)
		}
	case map[string]any:
		for key, member := range v {
			v[key] = withIntegers(member)
		}
	}
	return value
}

func main() {
	compiled := template.Must(template.New("").Funcs(sprig.TxtFuncMap()).Parse(os.Args[1]))
	rounds, err := strconv.Atoi(os.Args[2])
	check(err)
	var text bytes.Buffer
	for in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); in.More(); {
		var record any
		check(in.Decode(&record))
		record = withIntegers(record)
		for round := 0; round < rounds; round++ {
			text.Reset()
			check(compiled.Execute(&text, record))
		}
		check(out.Encode(text.String()))
	}
}
