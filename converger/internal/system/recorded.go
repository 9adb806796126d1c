package system

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"agentd/converger/command"
	"agentd/converger/internal/web"
)

// ErrRecorded is a recorded System's answer to anything that could have an effect.
var ErrRecorded = errors.New("a replay runs no command and changes nothing")

// Recorded returns the System for replaying a run that has ended on sys. It can be looked at as the run
// left it, but it runs no command, sends no request and changes nothing. It opens no file either, since
// an open file or folder can be written to.
func Recorded(sys System) System { return recorded{sys, new(sync.OnceValues(sys.Getwd))} }

type recorded struct {
	System
	// working is asked once, since a replay needs it for every relative path. A pointer keeps Systems comparable.
	working *func() (string, error)
}

func (r recorded) Getwd() (string, error) { return (*r.working)() }

func (recorded) Run(context.Context, Process) (command.Result, error) {
	return command.Result{}, ErrRecorded
}

func (recorded) OpenFile(string, int, fs.FileMode) (File, error) { return nil, ErrRecorded }
func (recorded) OpenDirect(string, int) (File, error)            { return nil, ErrRecorded }
func (recorded) MkdirAll(string, fs.FileMode) error              { return ErrRecorded }
func (recorded) MkdirTemp(string) (string, error)                { return "", ErrRecorded }
func (recorded) ReplaceFile(string, []byte, fs.FileMode) error   { return ErrRecorded }
func (recorded) Remove(string) error                             { return ErrRecorded }
func (recorded) RemoveAll(string) error                          { return ErrRecorded }
func (recorded) SetHostname(string) error                        { return ErrRecorded }
func (recorded) Sleep(context.Context, time.Duration) error      { return nil }
func (recorded) HTTP(web.Options) web.Client                     { return offline{} }

type offline struct{}

func (offline) Do(*http.Request) (*http.Response, error) { return nil, ErrRecorded }
