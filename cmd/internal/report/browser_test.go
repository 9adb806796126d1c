package report

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

type object = map[string]any

// browser drives one tab of headless Chromium through the DevTools protocol, over pipes.
type browser struct {
	t       *testing.T
	in      *os.File
	out     *bufio.Reader
	session string
	id      int
	seen    map[string]int // events by name
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startBrowser(t *testing.T) *browser {
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("needs chromium")
	}
	commands, in, err := os.Pipe()
	check(t, err)
	out, replies, err := os.Pipe()
	check(t, err)
	// Not t.TempDir, which fails the test if a child of Chromium is still writing there.
	home, err := os.MkdirTemp("", "chromium")
	check(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	// Chromium's sandbox does not start as root.
	cmd := exec.CommandContext(ctx, program, "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe",
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+home, "about:blank")
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), "HOME="+home), []*os.File{commands, replies}
	check(t, cmd.Start())
	commands.Close()
	replies.Close()
	t.Cleanup(func() {
		in.Close() // which ends it
		_ = cmd.Wait()
		cancel()
		out.Close()
		os.RemoveAll(home)
	})
	b := &browser{t: t, in: in, out: bufio.NewReader(out), seen: map[string]int{}}
	tab := b.call("Target.createTarget", object{"url": "about:blank"})
	b.session = b.call("Target.attachToTarget", object{"targetId": tab["targetId"], "flatten": true})["sessionId"].(string)
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", object{})
	}
	return b
}

func (b *browser) receive() (id int, result object) {
	text, err := b.out.ReadBytes(0)
	check(b.t, err)
	var message struct {
		ID            int
		Method        string
		Result, Error object
	}
	check(b.t, json.Unmarshal(text[:len(text)-1], &message))
	switch b.seen[message.Method]++; {
	case message.Error != nil, message.Result["exceptionDetails"] != nil, message.Method == "Log.entryAdded",
		message.Method == "Runtime.exceptionThrown", message.Method == "Page.javascriptDialogOpening":
		b.t.Fatalf("the browser said %s", text)
	}
	return message.ID, message.Result
}

func (b *browser) call(method string, params object) object {
	b.id++
	message := object{"id": b.id, "method": method, "params": params}
	if b.session != "" {
		message["sessionId"] = b.session
	}
	text, err := json.Marshal(message)
	check(b.t, err)
	_, err = b.in.Write(append(text, 0))
	check(b.t, err)
	for {
		if id, result := b.receive(); id == b.id {
			return result
		}
	}
}

func (b *browser) open(page string) {
	file := filepath.Join(b.t.TempDir(), "report.html")
	check(b.t, os.WriteFile(file, []byte(page), 0o600))
	clear(b.seen)
	b.call("Page.navigate", object{"url": "file://" + file})
	for b.seen["Page.loadEventFired"] == 0 {
		b.receive()
	}
}

func (b *browser) expect(expression, want string) {
	b.t.Helper()
	got := b.call("Runtime.evaluate", object{"expression": "String(" + expression + ")"})["result"].(object)["value"]
	if got != want {
		b.t.Errorf("%s\n got %v\nwant %s", expression, got, want)
	}
}

func (b *browser) run(script string) { b.call("Runtime.evaluate", object{"expression": script}) }

func (b *browser) shiftTab() {
	const shift = 8
	b.call("Input.dispatchKeyEvent", object{"type": "keyDown", "key": "Tab", "windowsVirtualKeyCode": 9, "modifiers": shift})
}

func (b *browser) press(key string, code int, text string) {
	b.call("Input.dispatchKeyEvent", object{"type": "keyDown", "key": key, "windowsVirtualKeyCode": code, "text": text})
	b.call("Input.dispatchKeyEvent", object{"type": "keyUp", "key": key, "windowsVirtualKeyCode": code})
}

func (b *browser) screen(width, height int, scheme string) {
	b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
	b.call("Emulation.setEmulatedMedia", object{"media": "screen", "features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
}

// paper lays the page out as for print, until the next call of screen.
func (b *browser) paper() { b.call("Emulation.setEmulatedMedia", object{"media": "print"}) }

func (b *browser) screenshot(name string) {
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		picture, err := base64.StdEncoding.DecodeString(b.call("Page.captureScreenshot", object{})["data"].(string))
		check(b.t, err)
		check(b.t, os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600))
	}
}
