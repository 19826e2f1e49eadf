package admin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

// difference is one thing that the servers disagree on.
type difference struct {
	item
	Values map[string]*string `json:"values"`           // By server; null where it is absent.
	Topics []string           `json:"topics,omitempty"` // The topics whose routes differ because of it.
	Groups []string           `json:"groups,omitempty"` // The groups on which those routes differ.
}

// causes returns the differences, grouped by their cause. It changes the inventories.
// Only the routes that differ are split by group, since a fleet can have millions of such parts.
func causes(byServer map[string]inventory) []*difference {
	for _, d := range differences(byServer) {
		for _, inv := range byServer {
			if d.Kind == "route" {
				inv.split(d.item)
			}
		}
	}
	return fold(differences(byServer))
}

// differences returns the groups first, then the brokers, KV and routes.
func differences(byServer map[string]inventory) (found []*difference) {
	union := inventory{}
	for _, inv := range byServer {
		maps.Copy(union, inv)
	}
	for it, anyValue := range union {
		agreed := true
		for _, inv := range byServer {
			value, present := inv[it]
			agreed = agreed && present && value == anyValue
		}
		if agreed {
			continue
		}
		d := &difference{item: it, Values: map[string]*string{}}
		for server, inv := range byServer {
			if value, present := inv[it]; present {
				d.Values[server] = &value
			} else {
				d.Values[server] = nil
			}
		}
		found = append(found, d)
	}
	rank := func(d *difference) int { return slices.Index([]string{"group", "broker", "kv", "route"}, d.Kind) }
	slices.SortFunc(found, func(a, b *difference) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name), cmp.Compare(a.group, b.group))
	})
	return found
}

// fold puts under a missing group or master what follows from that, and makes one
// difference of all routes that differ in the same way.
func fold(all []*difference) []*difference {
	folded, byItem, byPattern := []*difference{}, map[item]*difference{}, map[string]*difference{}
	for _, d := range all {
		cause := byItem[groupItem(d.group)]
		if d.Kind == "route" && !cause.explains(d) {
			cause = byItem[brokerItem(d.group, messages.MasterID)]
		}
		switch {
		case cause.explains(d):
		case d.Kind == "route":
			pattern := d.keepOnlyWhatDiffers()
			cause = cmp.Or(byPattern[pattern], d)
			byPattern[pattern] = cause
		default:
			cause, byItem[d.item] = d, d
		}
		if cause == d {
			folded = append(folded, d)
		}
		if d.Kind == "route" {
			cause.Topics, cause.Groups = append(cause.Topics, d.Name), append(cause.Groups, d.group)
		}
	}
	for _, d := range folded {
		slices.Sort(d.Groups)
		d.Topics = slices.Compact(d.Topics)
		d.Groups = slices.DeleteFunc(slices.Compact(d.Groups), func(name string) bool { return name == "" })
	}
	return folded
}

// explains reports whether the servers that have d agree on other. d may be nil.
func (d *difference) explains(other *difference) bool {
	if d == nil {
		return false
	}
	values := map[string]bool{}
	for server, value := range other.Values {
		if d.Values[server] != nil {
			values[*cmp.Or(value, new(""))] = true
		}
	}
	return len(values) == 1
}

// keepOnlyWhatDiffers drops the fields that are the same wherever the route exists. It
// returns a text that is equal for routes which differ in the same way.
func (d *difference) keepOnlyWhatDiffers() (pattern string) {
	const separator = ", "
	isShared := func(field string) bool {
		for _, value := range d.Values {
			if value != nil && !slices.Contains(strings.Split(*value, separator), field) {
				return false
			}
		}
		return true
	}
	brief := map[string]*string{}
	for _, server := range slices.Sorted(maps.Keys(d.Values)) {
		value := d.Values[server]
		if value != nil && d.group != "" {
			differing := slices.DeleteFunc(strings.Split(*value, separator), isShared)
			value = new(cmp.Or(strings.Join(differing, separator), "(present)"))
		}
		brief[server] = value
		pattern += fmt.Sprintf("%q", *cmp.Or(value, new("")))
	}
	d.Values = brief
	return pattern
}

func (d *difference) title() string {
	switch {
	case len(d.Topics) == 0:
		return d.Name
	case d.Kind != "route":
		return d.Name + ", and so " + firstOf(d.Topics)
	case len(d.Groups) == 0:
		return firstOf(d.Topics)
	}
	return firstOf(d.Topics) + " on " + firstOf(d.Groups)
}

func firstOf(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
}
