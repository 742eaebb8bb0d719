package main

/*
#cgo CFLAGS: -I${SRCDIR}/../../include
#cgo LDFLAGS: -lculvert
#include <culvert.h>
#include <stdint.h>

extern void forwardLog(void *context, culvert_log_level level, char *message);

static inline culvert_status load(culvert *pipeline, uintptr_t log, _GoString_ text) {
    culvert_set_log(pipeline, CULVERT_LOG_INFO, (culvert_log_fn *)forwardLog, (void *)log);
    return culvert_load(pipeline, "settings", _GoStringPtr(text), _GoStringLen(text));
}

// Gives why it was not delivered, or NULL.
static inline const char *push(culvert *pipeline, const char *json, size_t size, size_t count) {
    const char *failure = NULL;
    culvert_status status = culvert_push(pipeline, &(culvert_record){json, size}, count, &failure);
    return count || status == CULVERT_OK ? failure : culvert_error(pipeline);
}
*/
import "C"

import (
	"context"
	"errors"
	"regexp"
	"runtime/cgo"
	"sync"
	"unsafe"

	sdk "github.com/conduitio/conduit-connector-sdk"
)

// pipeline is a run of libculvert. One goroutine at a time may pull or push, and any may close.
type pipeline struct {
	inUse  sync.RWMutex // held for writing only to free the handle
	handle *C.culvert
	log    cgo.Handle
}

// The line and column are those of a text that the user never saw.
var place = regexp.MustCompile(`^settings(:\d+)*: `)

func withoutPlace(message *C.char) string {
	return place.ReplaceAllString(C.GoString(message), "")
}

func version() string {
	return C.GoString(C.culvert_version())
}

//export forwardLog
func forwardLog(handle unsafe.Pointer, level C.culvert_log_level, message *C.char) {
	logger := sdk.Logger(cgo.Handle(handle).Value().(context.Context))
	event := logger.Info
	switch level {
	case C.CULVERT_LOG_ERROR:
		event = logger.Error
	case C.CULVERT_LOG_WARNING:
		event = logger.Warn
	}
	event().Msg(withoutPlace(message))
}

// load checks and compiles a pipeline, which logs to the logger of ctx.
func load(ctx context.Context, text string) (*pipeline, error) {
	p := &pipeline{handle: C.culvert_new(), log: cgo.NewHandle(ctx)}
	if C.load(p.handle, C.uintptr_t(p.log), text) != C.CULVERT_OK {
		defer p.close()
		return nil, p.failure()
	}
	return p, nil
}

func (p *pipeline) failure() error {
	return errors.New(withoutPlace(C.culvert_error(p.handle)))
}

// use runs work unless the pipeline is closed. If ctx ends meanwhile, so does the run.
func (p *pipeline) use(ctx context.Context, work func() error) error {
	p.inUse.RLock()
	defer p.inUse.RUnlock()
	if p.handle == nil {
		return context.Canceled
	}
	defer context.AfterFunc(ctx, p.cancel)()
	err := work()
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// pull waits for records, and lends each to take.
func (p *pipeline) pull(ctx context.Context, take func(record []byte) error) error {
	return p.use(ctx, func() error {
		var records *C.culvert_record
		var count C.size_t
		status := C.culvert_pull(p.handle, C.CULVERT_FOREVER, &records, &count)
		if status != C.CULVERT_OK && status != C.CULVERT_CHECKPOINT {
			return p.failure()
		}
		for _, record := range unsafe.Slice(records, count) {
			if err := take(unsafe.Slice((*byte)(unsafe.Pointer(record.data)), record.size)); err != nil {
				return err
			}
		}
		if status == C.CULVERT_CHECKPOINT {
			C.culvert_ack(p.handle) // it saves nothing: Conduit keeps the position
		}
		return nil
	})
}

// push returns once the record is delivered. With no record it only starts the run.
func (p *pipeline) push(ctx context.Context, record []byte) error {
	return p.use(ctx, func() error {
		data, size := (*C.char)(unsafe.Pointer(unsafe.SliceData(record))), C.size_t(len(record))
		if failure := C.push(p.handle, data, size, min(size, 1)); failure != nil {
			return errors.New(C.GoString(failure))
		}
		return nil
	})
}

func (p *pipeline) cancel() {
	// The lock is refused only after close has cancelled the run.
	if p.inUse.TryRLock() {
		defer p.inUse.RUnlock()
		if p.handle != nil {
			C.culvert_cancel(p.handle)
		}
	}
}

// close accepts nil.
func (p *pipeline) close() {
	if p == nil {
		return
	}
	p.cancel()
	p.inUse.Lock()
	defer p.inUse.Unlock()
	if p.handle != nil {
		C.culvert_close(p.handle)
		p.log.Delete()
		p.handle = nil
	}
}
