package download

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"agentd/converger/internal/pretend"
)

var address = &url.URL{Scheme: "https", Host: "example.com", Path: "/f"}

func clientOf(answer func(*http.Request) *http.Response) (Client, *pretend.Machine) {
	machine := pretend.New()
	machine.Web = answer
	return Client{System: machine, Timeout: time.Minute}, machine
}

func response(status int, body io.Reader, header http.Header) *http.Response {
	return &http.Response{StatusCode: status, Status: http.StatusText(status), Header: header, Body: io.NopCloser(body), ContentLength: 5}
}

func TestADownloadLeavesNoFileAndIsNotRepeated(t *testing.T) {
	client, machine := clientOf(func(r *http.Request) *http.Response {
		if r.Header.Get("If-None-Match") == `"1"` {
			return response(http.StatusNotModified, http.NoBody, nil)
		}
		// A date that is the time of the answer cannot tell two contents apart.
		return response(http.StatusOK, strings.NewReader("hello"), http.Header{"Etag": {`"1"`}, "Date": {"now"}, "Last-Modified": {"now"}})
	})
	// The second folder is missing, as /var/tmp is, so the temporary files serve.
	for _, folder := range []string{"/srv", "/missing"} {
		file, err := client.Fetch(t.Context(), Request{Address: address, Folder: folder})
		if err != nil {
			t.Fatal(err)
		}
		const digest = "sha256:2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824"
		if text, _, err := file.Load(5); text != "hello" || err != nil || file.Digest != digest || file.Version != (Version{ETag: `"1"`}) {
			t.Errorf("got %q, %v, in %+v", text, err, file)
		}
		for _, place := range []string{"/srv", "/tmp"} {
			if left, _ := machine.ReadDir(place); len(left) > 0 {
				t.Errorf("%s holds %v", place, left)
			}
		}
		if again, err := client.Fetch(t.Context(), Request{Address: address, Have: file.Version}); again != nil || err != nil {
			t.Errorf("asking again gave %v, %v", again, err)
		}
		file.Discard()
	}
}

func TestWhichFailuresMayPass(t *testing.T) {
	cutOff := io.MultiReader(strings.NewReader("he"), iotest.ErrReader(io.ErrUnexpectedEOF))
	for _, c := range []struct {
		status            int
		body              io.Reader
		want              string
		mayPass, notExist bool
	}{
		{http.StatusNotFound, http.NoBody, "the server answered Not Found", false, true},
		{http.StatusPartialContent, http.NoBody, "the server answered Partial Content", false, false},
		{http.StatusNotModified, http.NoBody, "the server answered Not Modified", false, false},
		{http.StatusTooManyRequests, http.NoBody, "the server answered Too Many Requests", true, false},
		{http.StatusBadGateway, http.NoBody, "the server answered Bad Gateway", true, false},
		{http.StatusOK, cutOff, "the download was cut off after 2 B of 5 B", true, false},
	} {
		client, _ := clientOf(func(*http.Request) *http.Response { return response(c.status, c.body, nil) })
		_, err := client.Fetch(t.Context(), Request{Address: address, Folder: "/srv"})
		if err == nil || err.Error() != "https://example.com/f: "+c.want || MayPass(err) != c.mayPass || errors.Is(err, fs.ErrNotExist) != c.notExist {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestSendPassesHeadersAndBody(t *testing.T) {
	var got string
	client, _ := clientOf(func(r *http.Request) *http.Response {
		body, _ := io.ReadAll(r.Body)
		got = strings.Join([]string{r.Method, r.Host, r.UserAgent(), string(body)}, " ")
		return response(http.StatusAccepted, http.NoBody, nil)
	})
	client.Headers = map[string]string{"host": "inner.example.com"}
	if err := client.Send(t.Context(), http.MethodPut, address, "text"); err != nil || got != "PUT inner.example.com agentd text" {
		t.Errorf("sent %q, %v", got, err)
	}
}
