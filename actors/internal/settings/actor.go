// Package settings is the SettingsActor, which alone changes the live settings
// and the file that they came from.
package settings

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/properties"
)

// Event is a new state of the settings.
type Event struct {
	kit.Changes
	Settings *messages.Settings
}

type settingsActor struct {
	family     *kit.Family
	settings   kit.Writer[messages.Settings]
	file       string   // It is empty if there is none.
	overridden []string // These keys are set, at a start, by something stronger than the file.
}

// Add adds the SettingsActor to a family.
func Add(
	family *kit.Family, initial *messages.Settings, file string, overridden []string,
) kit.Reader[messages.Settings] {
	state, reader := kit.NewState(initial)
	a := &settingsActor{family, state, file, overridden}
	family.Add(string(messages.OwnerSettings), a, kit.ReadFrom(reader, answer))
	return reader
}

func answer(current *messages.Settings, request messages.Request) messages.Reply {
	if _, ok := request.(*messages.GetSettings); ok {
		return &messages.Table{Values: current.Values()}
	}
	return kit.Unhandled(request)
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
	before, after := a.settings.Load().Values(), updated.Values()
	normalized, different := map[string]string{}, map[string]string{}
	for key := range changes {
		normalized[key] = after[key]
		if after[key] != before[key] {
			different[key] = after[key]
		}
	}
	// The file gets every value, since it may have been edited since the start.
	var err error
	if reply.Note, err = a.save(normalized); err != nil {
		return messages.ErrFailed.With(
			fmt.Sprintf("nothing was changed, because %s cannot be rewritten: %v", a.file, err))
	}
	if len(different) == 0 {
		return reply
	}
	a.settings.Publish(updated)
	defer c.Answer(reply) // It has happened, even if logging panics.

	change, _ := messages.ChangeOf(&messages.UpdateSettings{Changes: different}, reply)
	change.Caller, change.AccessKey = c.Caller, c.AccessKey
	event := &Event{kit.Changes{change}, updated}
	if reply.Note != "" { // mqadmin does not show the reply's remark.
		warning := messages.Change{Message: reply.Note, Attributes: change.Attributes, IsWarning: true}
		event.Changes = append(event.Changes, warning)
	}
	a.family.Emit(event)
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
