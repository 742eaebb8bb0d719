// A standalone Conduit plugin that takes the place of the HTTP connector, and its settings.
package main

import (
	"context"
	"encoding/json"
	"maps"
	"strings"

	"github.com/conduitio/conduit-commons/config"
	sdk "github.com/conduitio/conduit-connector-sdk"
)

func main() {
	sdk.Serve(sdk.Connector{
		NewSpecification: specification,
		NewSource:        func() sdk.Source { return &source{} },
		NewDestination:   func() sdk.Destination { return sdk.DestinationWithMiddleware(&destination{}) },
	})
}

func specification() sdk.Specification {
	return sdk.Specification{
		Name:    "culvert",
		Summary: "An HTTP source and destination, with the settings of the HTTP connector.",
		Version: "v" + version(),
		Author:  "The culvert project",
		SourceParams: parameters(config.Parameters{
			"method":                {Description: "GET (the default), HEAD or OPTIONS."},
			"pollingPeriod":         {Description: "From one request to the next; 5m by default."},
			"script.getRequestData": {Description: "A JavaScript file that makes each request."},
			"script.parseResponse":  {Description: "A JavaScript file that turns a reply into records."},
		}),
		DestinationParams: parameters(config.Parameters{
			"method":                             {Description: "POST (the default), PUT, PATCH or DELETE."},
			"sdk.rate.perSecond":                 {Description: "The most requests a second."},
			"sdk.rate.burst":                     {Description: "How many requests may go at once within that rate."},
			"sdk.schema.extract.key.enabled":     {Description: "Whether to decode a key that has a schema.", Default: "true"},
			"sdk.schema.extract.payload.enabled": {Description: "Whether to decode a payload that has a schema.", Default: "true"},
		}),
	}
}

// All are text, and "*" lets any through, so that it is culvert that checks them.
func parameters(own config.Parameters) config.Parameters {
	maps.Copy(own, config.Parameters{
		"url":                {Description: "Required. A destination's may be a Go template."},
		"headers":            {Description: "Name:value, with commas between."},
		"params.*":           {Description: "A query parameter."},
		"validateConnection": {Description: "Whether to try a HEAD request first; true by default."},
		"*":                  {Description: "The other sdk.* settings are accepted, and have no effect."},
	})
	for name, parameter := range own {
		parameter.Type = config.ParameterTypeString
		own[name] = parameter
	}
	return own
}

type object = map[string]any

// httpConnector takes the settings as the SDK decodes them: each whole, and again split at its dots.
func httpConnector(role string, decoded object) object {
	settings := object{}
	for name, value := range decoded {
		if text, isWhole := value.(string); isWhole {
			// Conduit has expanded the variables, so a "$" that is left must stay one.
			settings[name] = strings.ReplaceAll(text, "$", "${CULVERT_DOLLAR:-$}")
		}
	}
	return object{"id": role, "type": role, "plugin": "http", "settings": settings}
}

// loadConnectors loads a Conduit pipeline file that has only these.
func loadConnectors(ctx context.Context, connectors ...object) (*pipeline, error) {
	file := object{"pipelines": []object{{"id": "culvert", "connectors": connectors}}}
	text, err := json.Marshal(file)
	if err != nil {
		return nil, err
	}
	return load(ctx, string(text))
}
