package main

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/conduitio/conduit-commons/opencdc"
	"github.com/goccy/go-json"
)

// The largest integer with no gaps below it in a double.
const maxExactInteger = 1 << 53

// parseRecord copies what it needs of a record's JSON form.
func parseRecord(text []byte) (opencdc.Record, error) {
	var form struct {
		Position  []byte            `json:"position"`
		Operation opencdc.Operation `json:"operation"`
		Metadata  opencdc.Metadata  `json:"metadata"`
		Key       data              `json:"key"`
		Payload   struct {
			Before data `json:"before"`
			After  data `json:"after"`
		} `json:"payload"`
	}
	err := json.Unmarshal(text, &form)
	return opencdc.Record{
		Position:  form.Position,
		Operation: form.Operation,
		Metadata:  form.Metadata,
		Key:       form.Key.value,
		Payload:   opencdc.Change{Before: form.Payload.Before.value, After: form.Payload.After.value},
	}, err
}

type data struct{ value opencdc.Data }

func (d *data) UnmarshalJSON(text []byte) error {
	switch text[0] {
	case '"':
		raw, err := base64.StdEncoding.AppendDecode(nil, text[1:len(text)-1])
		d.value = opencdc.RawData(raw)
		return err
	case '{':
		var fields object
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		err := decoder.Decode(&fields)
		d.value = opencdc.StructuredData(fitNumbers(fields).(object))
		return err
	}
	return nil
}

// fitNumbers makes doubles of numbers, as the protocol needs, but text of those that it would round.
func fitNumbers(value any) any {
	switch value := value.(type) {
	case object:
		for name, member := range value {
			value[name] = fitNumbers(member)
		}
	case []any:
		for index, item := range value {
			value[index] = fitNumbers(item)
		}
	case json.Number:
		text := string(value)
		if strings.ContainsAny(text, ".eE") {
			if float, err := value.Float64(); err == nil {
				return float
			}
		} else if whole, err := strconv.ParseInt(text, 10, 64); err == nil && -maxExactInteger <= whole && whole <= maxExactInteger {
			return float64(whole)
		}
		return text
	}
	return value
}
