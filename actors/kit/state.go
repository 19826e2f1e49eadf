package kit

import (
	"sync/atomic"
)

// Writer is the half of published state that its one owner holds.
type Writer[T any] struct{ target *atomic.Pointer[T] }

// Reader is the half that anyone may hold. It cannot be turned into a Writer.
type Reader[T any] struct{ source *atomic.Pointer[T] }

// NewState returns both halves of a state. Each value of it is immutable.
func NewState[T any](initial *T) (Writer[T], Reader[T]) {
	current := new(atomic.Pointer[T])
	current.Store(initial)
	return Writer[T]{current}, Reader[T]{current}
}

// Publish replaces the state. An owner does so before it acknowledges a change.
func (w Writer[T]) Publish(next *T) { w.target.Store(next) }

// Load returns what was last published.
func (w Writer[T]) Load() *T { return w.target.Load() }

// Load returns what was last published.
func (r Reader[T]) Load() *T { return r.source.Load() }
