//go:build verify

package workflow

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

// function runs one compiled function. An emulator takes one invocation at a time, so more are started as needed.
type function struct {
	t        testing.TB
	emulator string
	binary   string
	env      []string
	log      output

	mu   sync.Mutex
	idle []string
}

// newFunction gives the function the template's environment, and its role's name as its access key.
func newFunction(t testing.TB, r resource, endpoint string, overrides map[string]string) *function {
	p := r.Properties
	f := &function{t: t, emulator: tool(t, "aws-lambda-rie"), binary: filepath.Join(binaries, filepath.Base(p.Code.S3Key))}
	f.env = append(awsEnv(t, endpoint, lastPart(p.Role)),
		fmt.Sprint("AWS_LAMBDA_FUNCTION_TIMEOUT=", p.Timeout), fmt.Sprint("AWS_LAMBDA_FUNCTION_MEMORY_SIZE=", p.MemorySize))
	for name, value := range p.Environment.Variables {
		// As with sam local invoke, only what the template declares can be overridden.
		if override, given := overrides[name]; given {
			value = override
		}
		if name != "AWS_ENDPOINT_URL" {
			f.env = append(f.env, name+"="+value)
		}
	}
	return f
}

func (f *function) acquire() (string, error) {
	f.mu.Lock()
	if n := len(f.idle); n > 0 {
		defer f.mu.Unlock()
		address := f.idle[n-1]
		f.idle = slices.Delete(f.idle, n-1, n)
		return address, nil
	}
	f.mu.Unlock()
	address := freeAddress()
	return address, serve(f.t, address, f.env, &f.log, f.emulator,
		"--runtime-interface-emulator-address", address, "--runtime-api-address", freeAddress(), f.binary)
}

// invoke returns the function's reply, and whether that is an error.
func (f *function) invoke(event []byte) (reply []byte, failed bool) {
	address, err := f.acquire()
	var response *http.Response
	if err == nil {
		response, err = http.Post("http://"+address+"/2015-03-31/functions/function/invocations", "application/json", bytes.NewReader(event))
	}
	if err != nil {
		return fmt.Appendf(nil, `{"errorType":"Emulator","errorMessage":%q}`, err.Error()), true
	}
	defer func() { _ = response.Body.Close() }()
	reply, err = io.ReadAll(response.Body)
	f.mu.Lock()
	f.idle = append(f.idle, address)
	f.mu.Unlock()
	var thrown struct{ ErrorType string }
	return reply, err != nil || json.Unmarshal(reply, &thrown) != nil || thrown.ErrorType != ""
}

func (f *function) mustInvoke(event string) string {
	f.t.Helper()
	reply, failed := f.invoke([]byte(event))
	if failed {
		f.t.Fatalf("%s failed on %s: %s\n%s", filepath.Base(f.binary), event, reply, &f.log)
	}
	return string(reply)
}
