package actors

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/properties"
)

// settingsActor alone changes the live settings, and the file they came from.
type settingsActor struct{ *core }

func (a *settingsActor) Receive(ctx actor.Context) {
	c, ok := ctx.Message().(*call)
	if !ok {
		return
	}
	if r, isUpdate := c.request.(*messages.UpdateSettings); isUpdate {
		c.answer(a.update(c, r.Changes))
	} else {
		c.answer(&messages.Table{Values: a.settings.Load().Values()})
	}
}

func (a *settingsActor) update(c *call, changes map[string]string) messages.Reply {
	updated, refusal := a.settings.Load().Updated(changes)
	if refusal != nil {
		return refusal
	}
	reply := &messages.SettingsUpdated{}
	if len(changes) == 0 {
		return reply
	}
	all, normalized := updated.Values(), map[string]string{}
	for key := range changes {
		normalized[key] = all[key]
	}
	var err error
	if reply.Note, err = a.save(normalized); err != nil {
		return messages.ErrFailed.With(fmt.Sprintf("nothing was changed, because %s cannot be rewritten: %v", a.settingsFile, err))
	}
	a.settings.Store(updated)
	defer c.answer(reply) // It has happened, even if logging panics.
	a.log.Info("update settings", zap.Strings("changes", strings.Fields(string(properties.Format(normalized)))), c.callerField())
	return reply
}

func (a *settingsActor) save(changes map[string]string) (note string, err error) {
	const holds = "the change holds until restart: "
	if a.settingsFile == "" {
		return holds + "the server has no settings file", nil
	}
	switch err := properties.Update(a.settingsFile, changes); {
	case errors.Is(err, properties.ErrReadOnly):
		return holds + a.settingsFile + " is read-only", nil
	case errors.Is(err, fs.ErrNotExist):
		return holds + a.settingsFile + " no longer exists", nil
	default:
		return "", err
	}
}
