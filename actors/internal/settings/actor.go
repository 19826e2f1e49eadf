// Package settings is the SettingsActor, which alone changes the live settings
// and the file that they came from.
package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/audit"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/properties"
)

type settingsActor struct {
	settings   kit.Writer[messages.Settings]
	file       string   // Empty if there is none.
	overridden []string // The keys that something stronger than the file sets at a start.
	trail      audit.Trail
	changed    func(*messages.Settings)
	log        *zap.Logger
}

// Add adds the SettingsActor to a family. It calls changed, which must not block,
// after each update.
func Add(family *kit.Family, settings kit.Writer[messages.Settings], file string, overridden []string, trail audit.Trail, changed func(*messages.Settings)) {
	family.Add(string(messages.OwnerSettings), &settingsActor{settings, file, overridden, trail, changed, family.Log}, func(request messages.Request) kit.Work {
		current := settings.Load()
		return func() messages.Reply {
			if _, ok := request.(*messages.GetSettings); ok {
				return &messages.Table{Values: current.Values()}
			}
			return kit.Unhandled(request)
		}
	})
}

func (a *settingsActor) Receive(ctx actor.Context) {
	c, ok := ctx.Message().(*kit.Call)
	if !ok {
		return
	}
	if r, isUpdate := c.Request.(*messages.UpdateSettings); isUpdate {
		c.Answer(a.update(c, r.Changes))
	} else {
		c.Answer(kit.Unhandled(c.Request))
	}
}

func (a *settingsActor) update(c *kit.Call, changes map[string]string) messages.Reply {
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
		return messages.ErrFailed.With(fmt.Sprintf("nothing was changed, because %s cannot be rewritten: %v", a.file, err))
	}
	a.settings.Publish(updated)
	defer c.Answer(reply)    // It has happened, even if logging panics.
	defer a.changed(updated) // After the log's line, which a higher logLevel would hide.
	lines := strings.Fields(string(properties.Format(normalized)))
	a.trail.RecordCall(c, messages.AuditSettings, strings.Join(slices.Sorted(maps.Keys(normalized)), ", "), strings.Join(lines, " "))
	changed := zap.Strings("changes", lines)
	a.log.Info("update settings", changed, c.CallerField())
	if reply.Note != "" { // mqadmin does not show the reply's remark.
		a.log.Warn(reply.Note, changed)
	}
	return reply
}

func (a *settingsActor) save(changes map[string]string) (note string, err error) {
	const holds = "the change holds until restart: "
	if a.file == "" {
		return holds + "the server has no settings file", nil
	}
	switch err := properties.Update(a.file, changes); {
	case errors.Is(err, properties.ErrReadOnly):
		return holds + a.file + " is read-only", nil
	case errors.Is(err, fs.ErrNotExist):
		return holds + a.file + " no longer exists", nil
	case err != nil:
		return "", err
	}
	for _, key := range a.overridden {
		if _, changed := changes[key]; changed {
			return holds + key + " is also set by a flag or a variable, which beats " + a.file, nil
		}
	}
	return "", nil
}
