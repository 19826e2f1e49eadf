package failover

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

//go:embed haproxy.cfg.tmpl
var haproxyTemplate string

// Names and addresses come from brokers, and must not be able to add a line or a word to the file.
var (
	notInLabel = regexp.MustCompile(`[^\w.-]+`)
	addrForm   = regexp.MustCompile(`^(\[[[:xdigit:]:.]+\]|[\w.:-]+):(\d{1,5})$`)
)

// proxyConfig is what the template is filled with. Every text in it is safe to write as it is.
type proxyConfig struct {
	Audience  string
	CheckPort uint16
	Groups    []proxyGroup
	Servers   []proxyServer
	TLS       string // It has the options for reaching the name servers.
}

type proxyGroup struct {
	Label, Bind string
	Query       string // It is the group's name in a URL, in HAProxy's log format.
	Brokers     []proxyServer
}

// proxyServer is a broker or a name server. A broker's Label is the address that its check asks about.
type proxyServer struct{ Label, Addr string }

type haproxyFlags struct {
	httpAddress, bind string
	checkPort         uint16
}

func newHAProxyCommand() *cobra.Command {
	var f haproxyFlags
	cmd := &cobra.Command{
		Use: "haproxy AUDIENCE", Args: cli.Arguments(1, 1),
		Short: "Print an HAProxy configuration that puts each group's master behind one address",
		Long: `Print an HAProxy configuration that puts each group's master behind one address.

The audience is one of the servers' addressFile, with entries such as broker-a>mq.example.com:30911.
Make the configuration anew whenever a group gets a broker, or a broker another address.`,
	}
	cmd.Flags().StringVar(&f.httpAddress, "httpAddress", "",
		"where the proxy reaches the name servers' HTTP, as `host:port;host:port` (default: their ports + 10000)")
	cmd.Flags().StringVar(&f.bind, "bind", "", "the `IP` address that the proxy listens on (default: all)")
	cmd.Flags().Uint16Var(&f.checkPort, "checkPort", 19875, "a free `port` on the proxy's loopback, for its own use")
	run := func(ctx context.Context, c *cli.Controllers, args []string) error {
		config, err := f.configure(ctx, c, args[0])
		if err != nil {
			return err
		}
		var text bytes.Buffer
		if err := template.Must(template.New("").Parse(haproxyTemplate)).Execute(&text, config); err != nil {
			return err
		}
		if c.AsJSON {
			return cli.Show(c.Output, map[string]string{"config": text.String()})
		}
		_, err = text.WriteTo(c.Cmd.OutOrStdout())
		return err
	}
	return cli.FleetCommand(cmd, run)
}

func (f haproxyFlags) configure(ctx context.Context, c *cli.Controllers, audience string) (*proxyConfig, error) {
	if _, err := netip.ParseAddr(f.bind); f.bind != "" && (err != nil || strings.Contains(f.bind, "%")) {
		return nil, fmt.Errorf("--bind is %q, but must be an IP address, without a port", f.bind)
	}
	if f.checkPort == 0 {
		return nil, errors.New("--checkPort cannot be 0")
	}
	addresses, err := groupAddresses(ctx, c.Servers, audience)
	if err != nil {
		return nil, err
	}
	brokers, err := brokersByGroup(ctx, c, slices.Collect(maps.Keys(addresses)))
	if err != nil {
		return nil, err
	}
	binds, err := f.binds(addresses)
	if err != nil {
		return nil, err
	}
	config := &proxyConfig{Audience: notInLabel.ReplaceAllString(audience, "_"), CheckPort: f.checkPort}
	for i, name := range slices.Sorted(maps.Keys(addresses)) {
		if len(brokers[name]) == 0 {
			return nil, fmt.Errorf("the addressFile has the group %q, which has no broker; "+
				"start its brokers, or correct or remove that entry", name)
		}
		g := proxyGroup{
			Label: fmt.Sprintf("group%d-%.64s", i+1, notInLabel.ReplaceAllString(name, "_")), Bind: binds[name],
			Query: strings.ReplaceAll(url.QueryEscape(name), "%", "%%"),
		}
		if g.Brokers, err = proxyServers(brokers[name]); err != nil {
			return nil, fmt.Errorf("a broker of %q: %w", name, err)
		}
		if slices.Contains(brokers[name], addresses[name]) {
			return nil, fmt.Errorf("the address of %q is %s, which is a broker's own; give it one on the proxy",
				name, addresses[name])
		}
		if len(g.Brokers) == 1 {
			c.Cmd.PrintErrf("note: %q has only one broker, so make the file anew once it has a slave\n", name)
		}
		config.Groups = append(config.Groups, g)
	}
	if config.TLS, err = tlsOptions(c.Servers); err != nil {
		return nil, err
	}
	config.Servers, err = f.checkServers(ctx, c)
	return config, err
}

func groupAddresses(ctx context.Context, s *cli.Servers, audience string) (map[string]string, error) {
	fleet, err := cli.AskAny(s, func(api messages.API) (*messages.Fleet, error) {
		return cli.AskOurs(ctx, api, api.GetFleet)
	})
	if err != nil {
		return nil, err
	}
	switch _, isKnown := fleet.Unmapped[audience]; {
	case len(fleet.Unmapped) == 0:
		return nil, errors.New("the server has no audiences; set addressFile")
	case !isKnown:
		return nil, fmt.Errorf("the addressFile has no audience %q, only %s",
			audience, strings.Join(slices.Sorted(maps.Keys(fleet.Unmapped)), ", "))
	case len(fleet.GroupAddresses[audience]) == 0:
		return nil, fmt.Errorf("%s.map gives no group an address; add an entry such as broker-a>mq.example.com:30911",
			audience)
	}
	return fleet.GroupAddresses[audience], nil
}

// brokersByGroup returns real addresses. The controller also knows the members that are down.
func brokersByGroup(ctx context.Context, c *cli.Controllers, groups []string) (map[string][]string, error) {
	brokers := map[string][]string{}
	if c.HasNodes() {
		states, err := cli.AskLeader[*messages.SyncStates](ctx, c, &messages.ListSyncStates{Groups: groups})
		if err != nil {
			return nil, err
		}
		for _, g := range states.Groups {
			for _, m := range g.Members {
				brokers[g.Name] = append(brokers[g.Name], m.Addr)
			}
		}
	}
	return cli.AskAny(c.Servers, func(api messages.API) (map[string][]string, error) {
		for _, name := range groups {
			if brokers[name] != nil {
				continue
			}
			report, err := api.ExplainGroup(ctx, name)
			if err != nil {
				return nil, err
			}
			for _, m := range report.Group.Members {
				brokers[name] = append(brokers[name], m.Addr)
			}
		}
		return brokers, nil
	})
}

// binds returns where the proxy listens for each group. Groups that share a port are told apart by their hosts.
func (f haproxyFlags) binds(addresses map[string]string) (map[string]string, error) {
	groupsAtPort, binds := map[string]int{}, map[string]string{}
	for _, addr := range addresses {
		_, port, _ := net.SplitHostPort(addr) // The next loop checks it.
		groupsAtPort[port]++
	}
	for name, addr := range addresses {
		host, port, err := net.SplitHostPort(addr)
		ip, _ := netip.ParseAddr(host) // It is the zero address for a name.
		switch {
		case err != nil || !addrForm.MatchString(addr):
			return nil, fmt.Errorf("the group %q has the address %q, which is not host:port", name, addr)
		case port == fmt.Sprint(f.checkPort):
			return nil, fmt.Errorf("the group %q has the port %s, so choose another --checkPort", name, port)
		case groupsAtPort[port] > 1 || f.bind == "" && ip.IsLoopback():
			binds[name] = addr
		case f.bind == "" && ip.Is6():
			binds[name] = "[::]:" + port
		default:
			binds[name] = net.JoinHostPort(f.bind, port)
		}
	}
	return binds, nil
}

func proxyServers(addresses []string) (servers []proxyServer, err error) {
	for _, addr := range slices.Compact(slices.Sorted(slices.Values(addresses))) {
		parts := addrForm.FindStringSubmatch(addr)
		if parts == nil {
			return nil, fmt.Errorf("%q is not host:port", addr)
		}
		host, port := strings.Trim(parts[1], "[]"), parts[2]
		servers = append(servers, proxyServer{Label: host + ":" + port, Addr: net.JoinHostPort(host, port)})
	}
	return servers, nil
}

func tlsOptions(s *cli.Servers) (string, error) {
	switch authorities := cmp.Or(s.Cmd.Flag("tlsCa").Value.String(), "@system-ca"); {
	case s.Config.TLS == nil:
		return "", nil
	case s.Config.TLS.InsecureSkipVerify:
		return " ssl verify none", nil
	case strings.ContainsAny(authorities, "'\r\n"):
		return "", errors.New("HAProxy cannot be given a --tlsCa with a quote or a line break in its name")
	default:
		return " ssl verify required ca-file '" + authorities + "'", nil
	}
}

// checkServers returns the HTTP addresses that the proxy asks. It tries each, since a proxy that has
// never had an answer passes no traffic.
func (f haproxyFlags) checkServers(ctx context.Context, c *cli.Controllers) ([]proxyServer, error) {
	addresses, err := client.SplitAddresses(cmp.Or(f.httpAddress, defaultHTTPAddresses(c.Statuses)))
	if err != nil {
		return nil, fmt.Errorf("--httpAddress: %w", err)
	}
	if slices.Contains(addresses, fmt.Sprint("127.0.0.1:", f.checkPort)) {
		return nil, fmt.Errorf("--checkPort is %d, which a name server uses", f.checkPort)
	}
	if missing := c.WhyIncomplete(); missing != "" && f.httpAddress == "" {
		c.Cmd.PrintErrf("note: %s, and the proxy will ask no others\n", missing)
	}
	servers, err := proxyServers(addresses)
	var failures []error
	for _, server := range servers {
		if err := tryCheck(ctx, c.Servers, server.Addr); err != nil {
			failures = append(failures, fmt.Errorf("%s does not answer checks: %w", server.Addr, err))
		}
	}
	const advice = "a server must be up, with an httpAddress that the proxy can reach (the default is on loopback)"
	if len(failures) == len(servers) && f.httpAddress == "" {
		return nil, errors.Join(append(failures, errors.New(advice+"; if it is another, give --httpAddress"))...)
	}
	for _, failure := range failures {
		c.Cmd.PrintErrf("namesrv: %v; %s\n", failure, advice)
	}
	return servers, err
}

// defaultHTTPAddresses leaves out the servers that run no node of the controller, if others do. They
// answer from the routes, which change later.
func defaultHTTPAddresses(statuses []cli.Answer[*messages.Status]) string {
	isNode := func(a cli.Answer[*messages.Status]) bool { return a.Err == nil && len(a.Value.Controller) > 0 }
	var addresses []string
	for _, a := range statuses {
		isLeftOut := a.Err == nil && !isNode(a) && slices.ContainsFunc(statuses, isNode)
		if host, text, err := net.SplitHostPort(a.Server); err == nil && !isLeftOut {
			port, _ := strconv.Atoi(text) // The list has been checked.
			addresses = append(addresses, net.JoinHostPort(host, strconv.Itoa(port+10000)))
		}
	}
	return strings.Join(addresses, ";")
}

// tryCheck sends a check without a group, which only a server that takes checks refuses with 400.
func tryCheck(ctx context.Context, s *cli.Servers, addr string) error {
	target := url.URL{Scheme: "http", Host: addr, Path: "/api/v1/master"}
	if s.Config.TLS != nil {
		target.Scheme = "https"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	request.Host = "localhost"
	transport := &http.Transport{TLSClientConfig: s.Config.TLS, DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport, Timeout: s.Config.Timeout}).Do(request)
	if err != nil {
		return errors.Unwrap(err) // The wrapper only repeats the URL.
	}
	_ = response.Body.Close() // Only the status counts.
	if response.StatusCode != http.StatusBadRequest {
		return errors.New("it says " + response.Status)
	}
	return nil
}
