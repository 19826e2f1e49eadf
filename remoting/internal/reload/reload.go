// Package reload keeps a value in step with the files that it is made from.
package reload

import (
	"crypto/sha256"
	"fmt"
	"os"
	"sync/atomic"
)

// Value is the last value that loaded without error.
type Value[T any] struct {
	load    func() (*T, error)
	paths   []string
	current atomic.Pointer[T]
	// Contents are compared, since times and sizes miss a swapped symbolic link
	// and a quick second edit.
	tried, seen string
}

// New loads the first value.
func New[T any](load func() (*T, error), paths ...string) (*Value[T], error) {
	v := &Value[T]{load: load, paths: paths}
	v.seen = v.fingerprint()
	return v, v.reload()
}

// Get may be called from any goroutine.
func (v *Value[T]) Get() *T { return v.current.Load() }

// Poll reloads once the files have changed and then stayed the same for one
// poll, so that a half-saved file is not used. It reports each failure once.
// Call it from one goroutine.
func (v *Value[T]) Poll() (reloaded bool, err error) {
	before := v.seen
	if v.seen = v.fingerprint(); v.seen != before || v.seen == v.tried {
		return false, nil
	}
	err = v.reload()
	return err == nil, err
}

func (v *Value[T]) reload() error {
	v.tried = v.seen
	value, err := v.load()
	if err == nil {
		v.current.Store(value)
	}
	return err
}

func (v *Value[T]) fingerprint() (sums string) {
	for _, path := range v.paths {
		data, err := os.ReadFile(path)
		sums += fmt.Sprint(sha256.Sum256(data), err)
	}
	return sums
}
