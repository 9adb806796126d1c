package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	releaseFile   = "release.json"
	archiveSuffix = ".tar.gz"
)

// ErrNoRelease is a channel in which nothing has been published.
var ErrNoRelease = errors.New("nothing is released")

func noRelease(c Channel) error {
	return fmt.Errorf("%w in %s; check that name, or start with `agent bundle publish`", ErrNoRelease, c)
}

var errConflict = errors.New("someone else changed the release meanwhile, so this one was not made; look at `agent bundle status`, and try again")

// Origin offers one channel's release and archives. Nothing that it says is trusted.
type Origin interface {
	// Release returns the signed document, or ErrNoRelease.
	Release(ctx context.Context) ([]byte, error)
	Open(ctx context.Context, digest string) (io.ReadCloser, error)
}

// Store is an Origin that can be published to.
type Store interface {
	Origin
	// swap replaces the document if it still is old, which is nil for none. Else it returns errConflict.
	swap(ctx context.Context, old, next []byte) error
	put(ctx context.Context, digest string, archive Archive) error
	// list says when each archive was last put.
	list(ctx context.Context) (map[string]time.Time, error)
	remove(ctx context.Context, digest string) error
}

// Download returns a bundle's archive, verified.
func Download(ctx context.Context, from Origin, b Bundle) (archive Archive, err error) {
	body, err := from.Open(ctx, b.Digest)
	if err == nil {
		defer body.Close()
		archive, err = b.Read(body)
	}
	if err != nil {
		return nil, fmt.Errorf("bundle %s: %w", b, err)
	}
	return archive, nil
}
