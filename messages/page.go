package messages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The limits of a [Page].
const (
	DefaultPageSize = 100
	MaxPageSize     = 10000
)

// Page picks a part of a long list.
type Page struct {
	// Search keeps the items that contain it, in any letter case. After a leading "=", it
	// must be exactly one of an item's texts.
	Search string `json:"search,omitempty"`
	Offset int    `json:"offset,omitempty"`
	Limit  int    `json:"limit,omitempty"` // Zero means DefaultPageSize.
}

// Matches reports whether an item with these texts is among those searched for.
func (p Page) Matches(texts ...string) bool {
	if whole, isExact := strings.CutPrefix(p.Search, "="); isExact && whole != "" {
		return slices.Contains(texts, whole)
	}
	return p.Search == "" || strings.Contains(strings.ToLower(strings.Join(texts, "\n")), strings.ToLower(p.Search))
}

// Check refuses a page that is out of range.
func (p Page) Check() *Error {
	if p.Offset < 0 || p.Limit < 0 || p.Limit > MaxPageSize {
		return ErrFailed.With(fmt.Sprintf("a page needs an offset of 0 or more, and a limit of up to %d", MaxPageSize))
	}
	return nil
}

// Select returns one page of the items whose texts match its search, and how many match on all pages.
// It is for this module's own use. Every list that has pages is cut by it. The result is never nil.
// Without a search, texts may be nil.
func Select[T any](page Page, items []T, texts func(T) []string) (shown []T, total int) {
	shown = []T{}
	limit := cmp.Or(page.Limit, DefaultPageSize)
	for _, item := range items {
		if page.Search != "" && !page.Matches(texts(item)...) {
			continue
		}
		if total >= page.Offset && len(shown) < limit {
			shown = append(shown, item)
		}
		total++
	}
	return shown, total
}
