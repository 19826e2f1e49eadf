package admin

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestEachRouteIsReportedBeforeItsEventHasEnded(t *testing.T) {
	const head, route = `data: {"kind":"change",`, `{"topics":["é"]}`
	for stream, want := range map[string]string{
		"id: 1\n" + head + `"routes":[` + route + "," + route + `,{"top`:           "topic é on |topic é on |",
		head + `"removedTopics":["a"],"routes":[` + route + "]}\n\n:\n\n":          "topic a removed|topic é on |",
		head + `"routes":[` + route + `],"removedTopics":["a"]}` + "\n\n":          "topic é on |topic a removed|",
		":\n\n" + head + `"new":1}` + "\n\n" + head + `"values":{"k":"v"}}` + "\n": "empty|key k = v|",
	} {
		var got []string
		require.ErrorIs(t, readEvents(iotest.OneByteReader(strings.NewReader(stream)), func(data io.Reader) error {
			return decodeInParts(data, func(part *messages.Event) error {
				require.Equal(t, messages.EventChange, part.Kind)
				for lines := range describeEvent(part) {
					got = append(got, lines...)
				}
				return nil
			})
		}), errStreamEnded)
		require.Equal(t, want, strings.Join(got, "|")+"|")
	}
	for _, malformed := range []string{"", "{", `{"revision":"x"}`, `{"routes":[1]}`, `{"routes":[`} {
		require.ErrorContains(t, decodeInParts(strings.NewReader(malformed), nil), "malformed event", malformed)
	}
}
