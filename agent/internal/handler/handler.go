// Package handler sends a run's report, as JSON, to a shell command or a webhook. It never repeats the
// handler's own text in an error, since that often holds a token.
package handler

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/resource"
)

// Caller calls handlers.
type Caller struct {
	System  resource.System
	Timeout time.Duration
	Run     func(command.Command) (command.Result, error)
}

// Call sends JSON to a handler, which is an HTTP URL or else a shell command.
func (c Caller) Call(handler string, body []byte) error {
	if strings.HasPrefix(handler, "http://") || strings.HasPrefix(handler, "https://") {
		return c.post(handler, body)
	}
	result, err := c.Run(command.Command{Line: handler, Input: string(body), Timeout: c.Timeout})
	if _, timedOut := errors.AsType[*command.Error](err); timedOut {
		return c.tooSlow()
	} else if err == nil && result.Status != 0 {
		return &command.Error{Reason: fmt.Sprintf("it exited with status %d", result.Status), Output: strings.TrimSpace(result.Output())}
	}
	return err
}

func (c Caller) tooSlow() error {
	return fmt.Errorf("it took longer than %s; raise handler_timeout if it needs to", c.Timeout)
}

func (c Caller) post(address string, body []byte) error {
	request, err := http.NewRequest(http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return errors.New("it is not a valid URL; percent-encode any special characters in it")
	}
	request.Header.Set("Content-Type", "application/json")
	// Following a redirect would turn the POST into a GET, and lose the run without a word.
	response, err := c.System.HTTP(resource.HTTPOptions{Timeout: c.Timeout, NoRedirects: true}).Do(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return c.tooSlow()
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered %s", response.Request.URL.Host, response.Status)
	}
	return nil
}
