package protocol

import (
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/properties"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// settingsEntries takes the codes, since the controller's port has the same two requests under other codes.
func settingsEntries(get, update int64) []Entry {
	return []Entry{
		boundEntry(get, settingsReply, func(binding, *messages.GetSettings) {}),
		entry(update,
			func(d *requestReader) *messages.UpdateSettings {
				changes, err := parseProperties(d.Body)
				d.failBody(err)
				return &messages.UpdateSettings{Changes: changes}
			},
			func(r *messages.UpdateSettings) *wire.Frame { return request(properties.Format(r.Changes)) },
			settingsUpdatedReply),
	}
}

var settingsReply = replyForm[*messages.Table]{
	read: func(d *replyReader) *messages.Table {
		r := &messages.Table{}
		r.Values, d.err = parseProperties(d.Body)
		return r
	},
	body: func(out []byte, r *messages.Table, _ wire.KeyStyle) []byte {
		return append(out, properties.Format(r.Values)...)
	},
}

var settingsUpdatedReply = replyForm[*messages.SettingsUpdated]{
	read: func(d *replyReader) *messages.SettingsUpdated {
		return &messages.SettingsUpdated{Note: strings.Clone(d.Remark)}
	},
	header: func(h *wire.Header, r *messages.SettingsUpdated) { h.Remark = r.Note },
}

func parseProperties(body []byte) (map[string]string, error) {
	lines, err := properties.Parse(body)
	values := make(map[string]string, len(lines))
	for _, line := range lines {
		values[line.Key] = line.Value
	}
	return values, err
}
