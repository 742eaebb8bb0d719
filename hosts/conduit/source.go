package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"

	"github.com/conduitio/conduit-commons/opencdc"
	sdk "github.com/conduitio/conduit-connector-sdk"
)

const (
	// A stand-in position is this, a serial number, "/" and the position to go on from.
	standInPrefix = "culvert-v1/"
	// What culvert writes after the last record of a reply.
	endOfPage = "null"
)

type sourceConfig struct {
	sdk.UnimplementedSourceConfig
	Settings object `json:",remain"`
}

func (c *sourceConfig) load(ctx context.Context, from opencdc.Position) (*pipeline, error) {
	connector := httpConnector("source", c.Settings)
	connector["settings"].(object)["host.position"] = base64.StdEncoding.EncodeToString(from)
	connector["settings"].(object)["host.markPages"] = true
	return loadConnectors(ctx, connector)
}

func (c *sourceConfig) Validate(ctx context.Context) error {
	trial, err := c.load(ctx, nil)
	trial.close()
	return err
}

type source struct {
	sdk.UnimplementedSource
	config   sourceConfig
	pipeline *pipeline

	held     *opencdc.Record  // until what follows tells whether its position is shared
	released []opencdc.Record // and not yet read
	resume   opencdc.Position // where to go on from, after the records that were released
	standIns int
}

func (s *source) Config() sdk.SourceConfig {
	return &s.config
}

func (s *source) Open(ctx context.Context, saved opencdc.Position) (err error) {
	s.resume = saved
	if rest, isStandIn := bytes.CutPrefix(saved, []byte(standInPrefix)); isStandIn {
		_, s.resume, _ = bytes.Cut(rest, []byte("/"))
	}
	s.pipeline, err = s.config.load(ctx, s.resume)
	return err
}

// position is what Conduit is to save once a record is acknowledged. A position that records share
// is reached only with the last of them, and Conduit needs each to differ from the one before.
func (s *source) position(own opencdc.Position, isShared bool) opencdc.Position {
	if !isShared && !bytes.Equal(own, s.resume) {
		s.resume = own
		if len(own) > 0 && !bytes.HasPrefix(own, []byte(standInPrefix)) {
			return own
		}
	}
	s.standIns++
	return fmt.Appendf(nil, "%s%d/%s", standInPrefix, s.standIns, []byte(s.resume))
}

func (s *source) release(isShared bool) {
	if s.held == nil {
		return
	}
	s.held.Position = s.position(s.held.Position, isShared)
	s.released, s.held = append(s.released, *s.held), nil
}

func (s *source) take(text []byte) error {
	if string(text) == endOfPage {
		s.release(false)
		return nil
	}
	record, err := parseRecord(text)
	if err != nil {
		return err
	}
	delete(record.Metadata, "conduit.source.connector.id") // Conduit sets the true one
	s.release(s.held != nil && bytes.Equal(s.held.Position, record.Position))
	s.held = &record
	return nil
}

// ReadN gives one record: a destination that refuses one of a batch refuses the rest with it.
func (s *source) ReadN(ctx context.Context, _ int) ([]opencdc.Record, error) {
	for ctx.Err() == nil {
		if len(s.released) > 0 {
			first := s.released[:1:1]
			s.released = s.released[1:]
			return first, nil
		}
		if err := s.pipeline.pull(ctx, s.take); err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// Ack has nothing to do: the position that Conduit saves is the whole state.
func (s *source) Ack(context.Context, opencdc.Position) error {
	return nil
}

func (s *source) Teardown(context.Context) error {
	s.pipeline.close()
	return nil
}
