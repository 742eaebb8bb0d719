// Runs Tengo programs in the reference implementation, with an emit that prints JSON.
// Given several, it prints a line of "ok" or "failed" after each, and always exits 0.
package main

import (
	"bufio"
	"context"
	"fmt"
	"os"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/stdlib"
	"github.com/d5/tengo/v2/stdlib/json"
)

func run(path string, out *bufio.Writer) error {
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	script := tengo.NewScript(source)
	script.SetImports(stdlib.GetModuleMap(
		"text", "math", "times", "rand", "fmt", "json", "base64", "hex", "enum"))
	emit := func(args ...tengo.Object) (tengo.Object, error) {
		line, err := json.Encode(args[0])
		if err == nil {
			_, err = fmt.Fprintf(out, "%s\n", line)
		}
		return nil, err
	}
	if err := script.Add("emit", &tengo.UserFunction{Name: "emit", Value: emit}); err != nil {
		return err
	}
	// With a context, a panic such as a division by zero becomes an error.
	_, err = script.RunContext(context.Background())
	return err
}

func main() {
	out := bufio.NewWriter(os.Stdout)
	paths := os.Args[1:]
	for _, path := range paths {
		err := run(path, out)
		switch {
		case len(paths) > 1 && err == nil:
			fmt.Fprintln(out, "ok")
		case len(paths) > 1:
			fmt.Fprintln(out, "failed")
		case err != nil:
			out.Flush()
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	out.Flush()
}
