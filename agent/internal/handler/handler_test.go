package handler

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"agentd/converger/command"
	"agentd/converger/resource"
)

func TestWebhook(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path != "/" {
			http.Redirect(w, r, "/", http.StatusFound)
		} else if got := fmt.Sprintf("%s %s %s", r.Method, r.Header.Get("Content-Type"), body); got != "POST application/json {}" {
			t.Errorf("the server got %s", got)
		}
	}))
	defer server.Close()
	caller := Caller{System: resource.LocalSystem(), Timeout: time.Minute}
	if err := caller.Call(server.URL, []byte("{}")); err != nil {
		t.Error(err)
	}
	for path, want := range map[string]string{"/token": "answered 302 Found", "/token%zz": "not a valid URL"} {
		if err := caller.Call(server.URL+path, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "token") {
			t.Errorf("%s: got %v, want %q without the path", path, err, want)
		}
	}
}

func TestCommand(t *testing.T) {
	for _, c := range []struct {
		status int
		err    error
		want   string
	}{
		{0, nil, "<nil>"},
		{3, nil, "it exited with status 3"},
		{0, &command.Error{Reason: "`notify token` timed out"}, "it took longer than 1s; raise handler_timeout if it needs to"},
	} {
		err := Caller{Timeout: time.Second, Run: func(got command.Command) (command.Result, error) {
			if got.Line != "notify token" || got.Input != "{}" || got.Timeout != time.Second {
				t.Errorf("it ran %+v", got)
			}
			return command.Result{Status: c.status}, c.err
		}}.Call("notify token", []byte("{}"))
		if fmt.Sprint(err) != c.want {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
