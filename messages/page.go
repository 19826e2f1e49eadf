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

// Bounds returns where the page starts and ends in a list of total items.
func (p Page) Bounds(total int) (from, to int, refusal *Error) {
	if p.Offset < 0 || p.Limit < 0 || p.Limit > MaxPageSize {
		return 0, 0, ErrFailed.With(fmt.Sprintf("a page needs an offset of 0 or more, and a limit of up to %d", MaxPageSize))
	}
	from = min(p.Offset, total)
	return from, min(from+cmp.Or(p.Limit, DefaultPageSize), total), nil
}
