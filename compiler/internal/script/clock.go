package script

import (
	"context"
	"time"

	"github.com/d5/tengo/v2"
)

// now is times.now.
func (rt *Runtime) now(args ...object) (object, error) {
	if len(args) != 0 {
		return nil, tengo.ErrWrongNumArguments
	}
	return &tengo.Time{Value: rt.env.Now()}, nil
}

// fromNow makes times.since and times.until, which measure between now and their argument.
func (rt *Runtime) fromNow(measure func(now, given time.Time) time.Duration) tengo.CallableFunc {
	return func(args ...object) (object, error) {
		if len(args) != 1 {
			return nil, tengo.ErrWrongNumArguments
		}
		given, ok := tengo.ToTime(args[0])
		if !ok {
			return nil, wrongType("first", "time", args[0])
		}
		return &tengo.Int{Value: int64(measure(rt.env.Now(), given))}, nil
	}
}

// sleep is times.sleep.
func (rt *Runtime) sleep(args ...object) (object, error) {
	if len(args) != 1 {
		return nil, tengo.ErrWrongNumArguments
	}
	nanoseconds, ok := tengo.ToInt64(args[0])
	if !ok {
		return nil, wrongType("first", "int", args[0])
	}
	// The watch decides when a sleep is cut short, and gives the error for that.
	ctx, wake := context.WithCancel(context.Background())
	defer wake()
	go func() {
		_ = rt.env.Sleep(ctx, time.Duration(nanoseconds))
		wake()
	}()
	return tengo.UndefinedValue, rt.watch.Wait(ctx.Done())
}
