package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"culvert/conduit/internal/host"

	"github.com/conduitio/conduit-commons/config"
	"github.com/conduitio/conduit-commons/opencdc"
	"github.com/conduitio/conduit-connector-protocol/pconnector"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want one with %q", err, want)
	}
}

// start runs the built plugin, which hosts/run names.
func start(t *testing.T) host.Plugin {
	plugin, err := host.Start(os.Getenv("CULVERT_CONDUIT_PLUGIN"))
	check(t, err)
	t.Cleanup(plugin.Kill)
	return plugin
}

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

// hang serves a URL that answers only HEAD, and tells of each request as it comes and as it is dropped.
func hang(t *testing.T) (string, chan struct{}) {
	events := make(chan struct{}, 2)
	return serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodHead {
			io.Copy(io.Discard, r.Body)
			events <- struct{}{}
			<-r.Context().Done()
			events <- struct{}{}
		}
	}), events
}

// paged gives the settings for the items 1 to 6, three a page. record is JavaScript, of item and page.
func paged(t *testing.T, record string) config.Config {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		after, _ := strconv.Atoi(r.FormValue("after"))
		fmt.Fprint(w, strings.ReplaceAll(fmt.Sprint([]int{1, 2, 3, 4, 5, 6}[after:min(after+3, 6)]), " ", ","))
	})
	script := filepath.Join(t.TempDir(), "script.js")
	check(t, os.WriteFile(script, []byte(`
		function getRequestData(cfg, previous, position) {
			return {URL: cfg.URL + "?after=" + position.toString()}
		}
		function parseResponse(bytes) {
			const page = JSON.parse(String.fromCharCode.apply(String, bytes))
			return {Records: page.map(item => (`+record+`))}
		}`), 0o600))
	return config.Config{"url": url, "pollingPeriod": "10ms", "sdk.batch.size": "0",
		"script.getRequestData": script, "script.parseResponse": script}
}

// readAll takes a new plugin through its life, and acknowledges count records, which must be all.
func readAll(t *testing.T, settings config.Config, from string, count int) (records []opencdc.Record) {
	source, err := start(t).Source(t.Context(), settings, opencdc.Position(from))
	check(t, err)
	for len(records) < count {
		batch, err := source.Recv()
		check(t, err)
		for _, record := range batch.Records {
			check(t, source.Send(pconnector.SourceRunRequest{AckPositions: []opencdc.Position{record.Position}}))
		}
		records = append(records, batch.Records...)
	}
	last, err := source.Stop(t.Context())
	check(t, err)
	equal(t, len(records), count)
	equal(t, last, records[count-1].Position)
	return records
}

func TestSpecification(t *testing.T) {
	spec, err := start(t).Specify(t.Context())
	check(t, err)
	equal(t, spec.Name+"@"+spec.Version, "culvert@v"+version())
	equal(t, spec.SourceParams["url"].Type, config.ParameterTypeString)
}

func TestARestartLosesNothing(t *testing.T) {
	for _, c := range []struct {
		position string
		restarts [5]int // the first item after a restart from each record
	}{
		{"item", [5]int{2, 3, 4, 5, 6}},
		{"page[page.length - 1]", [5]int{1, 1, 4, 4, 4}},
	} {
		settings := paged(t, `{Position: String(`+c.position+`), Key: String(item)}`)
		first := readAll(t, settings, "", 6)
		equal(t, string(first[2].Position), "3")
		for i, item := range c.restarts {
			for j, record := range readAll(t, settings, string(first[i].Position), 7-item) {
				equal(t, string(record.Key.Bytes()), strconv.Itoa(item+j))
			}
		}
	}
}

func TestRecordsArriveUnchanged(t *testing.T) {
	settings := paged(t, `{Position: "6", Operation: "update", Metadata: {a: "é"},
		Payload: {Before: "raw", After: {n: [0.5, 7], big: 9007199254740993n, none: null}}}`)
	record := readAll(t, settings, "5", 1)[0]
	equal(t, record.Operation, opencdc.OperationUpdate)
	equal(t, record.Metadata["a"], "é")
	equal(t, record.Key, nil)
	equal(t, record.Payload, opencdc.Change{Before: opencdc.RawData("raw"),
		After: opencdc.StructuredData{"n": []any{0.5, 7.0}, "big": "9007199254740993", "none": nil}})
}

func TestAPositionIsSharedAcrossTheBatchesOfALargePage(t *testing.T) {
	settings := paged(t, `{Position: "6", Payload: {After: String(item).repeat(2e6)}}`)
	for i, record := range readAll(t, settings, "3", 3) {
		equal(t, string(record.Payload.After.Bytes()) == strings.Repeat(strconv.Itoa(4+i), 2e6), true)
		equal(t, string(record.Position) == "6", i == 2)
	}
}

func TestSettingsStayText(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.FormValue("$a.b"), " ", r.Header.Get("X"))
	})
	settings := config.Config{"url": url, "params.$a.b": "$PATH${PATH}$$", "headers": "X:\"é\" <$>"}
	equal(t, string(readAll(t, settings, "", 1)[0].Payload.After.Bytes()), `$PATH${PATH}$$ "é" <$>`)
}

func TestABadSettingFailsConfigure(t *testing.T) {
	url := serve(t, http.NotFound)
	for want, settings := range map[string]config.Config{
		"'url' is missing": {},
		"'headers'":        {"url": url, "haeders": "a:b"},
		"TRACE":            {"url": url, "method": "TRACE"},
	} {
		_, sourceErr := start(t).Source(t.Context(), settings, nil)
		_, destinationErr := start(t).Destination(t.Context(), settings)
		for _, err := range []error{sourceErr, destinationErr} {
			fails(t, err, "config invalid")
			fails(t, err, want)
		}
	}
}

func TestAFailedCheckReachesTheHost(t *testing.T) {
	settings := config.Config{"url": serve(t, http.NotFound)}
	_, err := start(t).Destination(t.Context(), settings)
	fails(t, err, "404")
	source, err := start(t).Source(t.Context(), settings, nil)
	check(t, err)
	_, err = source.Recv()
	fails(t, err, "404")
}

func send(t *testing.T, destination *host.Destination, keys ...string) {
	var records []opencdc.Record
	for _, key := range keys {
		records = append(records, opencdc.Record{Position: opencdc.Position(key), Key: opencdc.RawData(key),
			Operation: opencdc.OperationCreate, Payload: opencdc.Change{After: opencdc.StructuredData{"id": key}}})
	}
	check(t, destination.Send(pconnector.DestinationRunRequest{Records: records}))
}

func TestADestinationAnswersEachRecordInOrder(t *testing.T) {
	received := make(chan string, 9)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- fmt.Sprint(r.Method, " ", r.URL, " ", string(body))
		if r.URL.Path == "/bad" {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
	})
	settings := config.Config{"url": url + "/{{ $k := .Key }}{{ $k }}", "method": "PUT"}
	destination, err := start(t).Destination(t.Context(), settings)
	check(t, err)
	send(t, destination, "a", "bad", "unsent")
	send(t, destination, "b")
	var acks []string
	for len(acks) < 4 {
		answer, err := destination.Recv()
		check(t, err)
		for _, ack := range answer.Acks {
			acks = append(acks, fmt.Sprint(string(ack.Position), " ", strings.Contains(ack.Error, "422")))
		}
	}
	check(t, destination.Stop(t.Context(), opencdc.Position("b")))
	equal(t, acks, []string{"a false", "bad true", "unsent true", "b false"})
	for _, key := range []string{"a", "bad", "b"} {
		equal(t, <-received, `PUT /`+key+` {"id":"`+key+`"}`)
	}
}

func TestStoppingDropsARequestUnderWay(t *testing.T) {
	url, events := hang(t)
	source, err := start(t).Source(t.Context(), config.Config{"url": url}, nil)
	check(t, err)
	<-events
	last, err := source.Stop(t.Context())
	check(t, err)
	equal(t, len(last), 0)
	<-events

	destination, err := start(t).Destination(t.Context(), config.Config{"url": url})
	check(t, err)
	send(t, destination, "a")
	<-events
	check(t, destination.Abort(t.Context()))
	<-events
	_, err = destination.Recv()
	fails(t, err, context.Canceled.Error())
}
