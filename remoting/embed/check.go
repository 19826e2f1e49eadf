package embed

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/persistence/sources"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/gateway"
)

// Check reads every file that [Start] would, and returns or logs what is wrong. It binds,
// locks and changes nothing, so it works beside a running server.
func Check(config Config) error {
	log := cmp.Or(config.Logger, zap.NewNop())
	given, err := config.settings()
	if err != nil {
		return err
	}
	settings, err := sources.Complete(given, nil) // The checks below log its warnings.
	if err != nil {
		return err
	}
	if settings.KVConfigPath != "" {
		dir := filepath.Dir(settings.KVConfigPath)
		if err := checkWritable(dir); err != nil {
			log.Warn("this user cannot write to the data folder, so KV writes would be refused",
				zap.String("folder", dir), zap.Error(err))
		}
	}
	if isOn(settings.GatewayAddress) {
		if err := gateway.Check(settings); err != nil {
			return err
		}
	}
	if settings.EnableControllerInNamesrv { // Unlike KV, a controller cannot be served read-only.
		if err := checkWritable(settings.ControllerStore()); err != nil {
			return fmt.Errorf("this user cannot write the controller's state to %s: %w; "+
				"allow that, or set controllerStorePath", settings.ControllerStore(), err)
		}
	}
	return errors.Join(remoting.Check(settings, log), actors.Check(config.forActors(settings)))
}
