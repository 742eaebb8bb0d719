// Package host drives a connector's executable over go-plugin, as Conduit does.
package host

import (
	"context"
	"errors"

	"github.com/conduitio/conduit-commons/config"
	"github.com/conduitio/conduit-commons/opencdc"
	"github.com/conduitio/conduit-connector-protocol/pconnector"
	"github.com/conduitio/conduit-connector-protocol/pconnector/client"
	v2 "github.com/conduitio/conduit-connector-protocol/pconnector/v2/client"
	"github.com/conduitio/conduit-connector-protocol/pconnutils"
	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
)

// Plugin is a process, which Kill ends.
type Plugin struct{ *plugin.Client }

func Start(path string) (Plugin, error) {
	process, err := client.New(hclog.NewNullLogger(), path,
		client.WithEnvVar(pconnector.EnvConduitConnectorID, "pipeline:connector"),
		client.WithEnvVar(pconnector.EnvConduitConnectorLogLevel, "warn"),
		client.WithEnvVar(pconnutils.EnvConduitConnectorToken, "unused"),
		// The SDK wants an address for the schema registry; this is one that nothing can have.
		client.WithEnvVar(pconnutils.EnvConduitConnectorUtilitiesGRPCTarget, "unix:///dev/null/none"))
	return Plugin{process}, err
}

func dispense[T any](p Plugin, name string) (part T, err error) {
	connection, err := p.Client.Client()
	if err != nil {
		return part, err
	}
	dispensed, err := connection.Dispense(name)
	part, _ = dispensed.(T)
	return part, err
}

func (p Plugin) Specify(ctx context.Context) (pconnector.Specification, error) {
	specifier, err := dispense[pconnector.SpecifierPlugin](p, "specifier")
	if err != nil {
		return pconnector.Specification{}, err
	}
	answer, err := specifier.Specify(ctx, pconnector.SpecifierSpecifyRequest{})
	return answer.Specification, err
}

// Source is running. Its Recv gives records, and its Send acknowledges them.
type Source struct {
	pconnector.SourceRunStreamClient
	plugin *v2.SourcePluginClient
	end    context.CancelFunc
}

func (p Plugin) Source(ctx context.Context, settings config.Config, from opencdc.Position) (*Source, error) {
	source, err := dispense[*v2.SourcePluginClient](p, "source")
	if err == nil {
		_, err = source.Configure(ctx, pconnector.SourceConfigureRequest{Config: settings})
	}
	if err == nil {
		_, err = source.LifecycleOnCreated(ctx, pconnector.SourceLifecycleOnCreatedRequest{Config: settings})
	}
	if err == nil {
		_, err = source.Open(ctx, pconnector.SourceOpenRequest{Position: from})
	}
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(ctx)
	stream := source.NewStream()
	if err := source.Run(ctx, stream); err != nil {
		end()
		return nil, err
	}
	return &Source{stream.Client(), source, end}, nil
}

// Stop also tears it down, and returns the last position that it sent.
func (s *Source) Stop(ctx context.Context) (opencdc.Position, error) {
	stopped, stopErr := s.plugin.Stop(ctx, pconnector.SourceStopRequest{})
	s.end()
	_, err := s.plugin.Teardown(ctx, pconnector.SourceTeardownRequest{})
	return stopped.LastPosition, errors.Join(stopErr, err)
}

// Destination is running. Its Send takes records, and its Recv gives their outcomes.
type Destination struct {
	pconnector.DestinationRunStreamClient
	plugin *v2.DestinationPluginClient
	end    context.CancelFunc
}

func (p Plugin) Destination(ctx context.Context, settings config.Config) (*Destination, error) {
	destination, err := dispense[*v2.DestinationPluginClient](p, "destination")
	if err == nil {
		_, err = destination.Configure(ctx, pconnector.DestinationConfigureRequest{Config: settings})
	}
	if err == nil {
		_, err = destination.LifecycleOnCreated(ctx, pconnector.DestinationLifecycleOnCreatedRequest{Config: settings})
	}
	if err == nil {
		_, err = destination.Open(ctx, pconnector.DestinationOpenRequest{})
	}
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(ctx)
	stream := destination.NewStream()
	if err := destination.Run(ctx, stream); err != nil {
		end()
		return nil, err
	}
	return &Destination{stream.Client(), destination, end}, nil
}

// Stop waits for the record with that position, and tears it down.
func (d *Destination) Stop(ctx context.Context, last opencdc.Position) error {
	_, err := d.plugin.Stop(ctx, pconnector.DestinationStopRequest{LastPosition: last})
	return errors.Join(err, d.Abort(ctx))
}

// Abort tears it down without waiting.
func (d *Destination) Abort(ctx context.Context) error {
	d.end()
	_, err := d.plugin.Teardown(ctx, pconnector.DestinationTeardownRequest{})
	return err
}
