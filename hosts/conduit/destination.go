package main

import (
	"context"

	"github.com/conduitio/conduit-commons/opencdc"
	sdk "github.com/conduitio/conduit-connector-sdk"
)

type destinationConfig struct {
	// Other connectors send structured data as Avro, which only the SDK can decode.
	sdk.DestinationWithSchemaExtraction
	Settings object `json:",remain"`
}

func (c *destinationConfig) load(ctx context.Context) (*pipeline, error) {
	host := object{"id": "conduit", "type": "source", "plugin": "-"}
	return loadConnectors(ctx, host, httpConnector("destination", c.Settings))
}

func (c *destinationConfig) Validate(ctx context.Context) error {
	trial, err := c.load(ctx)
	trial.close()
	return err
}

type destination struct {
	sdk.UnimplementedDestination
	config   destinationConfig
	pipeline *pipeline
}

func (d *destination) Config() sdk.DestinationConfig {
	return &d.config
}

func (d *destination) Open(ctx context.Context) (err error) {
	if d.pipeline, err = d.config.load(ctx); err != nil {
		return err
	}
	return d.pipeline.push(ctx, nil)
}

// Write sends one record at a time, since the SDK reports all after a failed one as failed.
func (d *destination) Write(ctx context.Context, records []opencdc.Record) (int, error) {
	for written, record := range records {
		if err := d.pipeline.push(ctx, record.Bytes()); err != nil {
			return written, err
		}
	}
	return len(records), nil
}

func (d *destination) Teardown(context.Context) error {
	d.pipeline.close()
	return nil
}
