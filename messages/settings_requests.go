package messages

import "context"

var settingsRequests = []Declaration{
	read[GetSettings, Table](RoleAdmin, OwnerSettings),
	command[UpdateSettings, SettingsUpdated](OwnerSettings),
}

// GetSettings asks for every setting but the secrets (code 319, or 1010 on a
// controller's port). The reply is [*Table].
type GetSettings struct{ isRequest }

// UpdateSettings changes live settings, all or none (code 318, or 1009 on a
// controller's port). The reply is [*SettingsUpdated]; [ErrDenied] if a key cannot
// change while running.
type UpdateSettings struct {
	isRequest
	Changes map[string]string
}

// SettingsUpdated answers [UpdateSettings].
type SettingsUpdated struct {
	isReply
	Note string // Why the change will not survive a restart, if it will not.
}

// GetSettings sends [GetSettings].
func (api API) GetSettings(ctx context.Context) (map[string]string, error) {
	return api.table(ctx, &GetSettings{})
}

// UpdateSettings sends [UpdateSettings].
func (api API) UpdateSettings(ctx context.Context, changes map[string]string) (*SettingsUpdated, error) {
	return ask[*SettingsUpdated](ctx, api, &UpdateSettings{Changes: changes})
}
