// Moves records through a connector's executable, and prints the key of each.
//
// usage: bench PLUGIN source|destination COUNT [NAME=value]...
package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"culvert/conduit/internal/host"

	"github.com/conduitio/conduit-commons/config"
	"github.com/conduitio/conduit-commons/opencdc"
	"github.com/conduitio/conduit-connector-protocol/pconnector"
)

const payloadBytes = 900

var out = bufio.NewWriter(os.Stdout)

func read(ctx context.Context, plugin host.Plugin, settings config.Config, count int) error {
	source, err := plugin.Source(ctx, settings, nil)
	if err != nil {
		return err
	}
	for count > 0 {
		batch, err := source.Recv()
		if err != nil {
			return err
		}
		for _, record := range batch.Records[:min(count, len(batch.Records))] {
			fmt.Fprintf(out, "[%q,%d]\n", record.Key.Bytes(), len(record.Payload.After.Bytes()))
			ack := pconnector.SourceRunRequest{AckPositions: []opencdc.Position{record.Position}}
			if err := source.Send(ack); err != nil {
				return err
			}
			count--
		}
	}
	_, err = source.Stop(ctx)
	return err
}

// write sends a record in each message and does not wait for its outcome, as Conduit does.
func write(ctx context.Context, plugin host.Plugin, settings config.Config, count int) error {
	destination, err := plugin.Destination(ctx, settings)
	if err != nil {
		return err
	}
	go func() {
		payload := opencdc.Change{After: opencdc.RawData(bytes.Repeat([]byte("x"), payloadBytes))}
		for i := range count {
			position := opencdc.Position(strconv.Itoa(i))
			record := opencdc.Record{Position: position, Operation: opencdc.OperationCreate, Payload: payload}
			if destination.Send(pconnector.DestinationRunRequest{Records: []opencdc.Record{record}}) != nil {
				return // Recv gives the reason
			}
		}
	}()
	var last opencdc.Position
	for acked := 0; acked < count; {
		answer, err := destination.Recv()
		if err != nil {
			return err
		}
		for _, ack := range answer.Acks {
			if ack.Error != "" {
				return errors.New(ack.Error)
			}
			fmt.Fprintf(out, "%s\n", []byte(ack.Position))
			last, acked = ack.Position, acked+1
		}
	}
	return destination.Stop(ctx, last)
}

func run(args []string) error {
	if len(args) < 3 {
		return errors.New("usage: bench PLUGIN source|destination COUNT [NAME=value]...")
	}
	count, err := strconv.Atoi(args[2])
	if err != nil {
		return err
	}
	settings := config.Config{}
	for _, setting := range args[3:] {
		name, value, _ := strings.Cut(setting, "=")
		settings[name] = value
	}
	plugin, err := host.Start(args[0])
	if err != nil {
		return err
	}
	defer plugin.Kill()
	if args[1] == "source" {
		return read(context.Background(), plugin, settings, count)
	}
	return write(context.Background(), plugin, settings, count)
}

func main() {
	if err := errors.Join(run(os.Args[1:]), out.Flush()); err != nil {
		log.Fatal(err)
	}
}
