package web

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"

	"github.com/actor-namesrv/namesrv/messages"
)

// query is a request and the parameters of its URL. A parameter that is wrong reads as its
// default and sets err, which the client then gets in place of the reply.
type query struct {
	*http.Request
	url.Values
	err error
}

func newQuery(r *http.Request) *query { return &query{Request: r, Values: r.URL.Query()} }

// reject notes a wrong parameter, unless an earlier one was wrong too.
func (q *query) reject(name, text, wanted string) {
	if q.err == nil {
		q.err = statusError{http.StatusBadRequest, fmt.Sprintf("%s is %.40q, but must be %s", name, text, wanted)}
	}
}

// page reads search, offset and limit. A limit of 0 stands for the default one.
func (q *query) page() messages.Page {
	return messages.Page{
		Search: q.Get("search"),
		Offset: q.number("offset", math.MaxInt32),
		Limit:  cmp.Or(q.number("limit", messages.MaxPageSize), messages.DefaultPageSize),
	}
}

func (q *query) number(name string, most int) int {
	n, err := strconv.Atoi(cmp.Or(q.Get(name), "0"))
	if err != nil || n < 0 || n > most {
		q.reject(name, q.Get(name), fmt.Sprint("a whole number from 0 to ", most))
		return 0
	}
	return n
}

func (q *query) flag(name string) bool {
	isSet, err := strconv.ParseBool(cmp.Or(q.Get(name), "false"))
	if err != nil {
		q.reject(name, q.Get(name), "true or false")
	}
	return isSet
}

// selectNames returns one page of the names that match its search, and how many match in all.
func selectNames(page messages.Page, names []string) (shown []string, total int) {
	return messages.Select(page, names, func(name string) []string { return []string{name} })
}
