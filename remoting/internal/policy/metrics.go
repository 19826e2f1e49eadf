package policy

import "github.com/prometheus/client_golang/prometheus"

// Collect gives the metrics of the files, and of the refusals on the controller's port or else
// on all other ways in.
func (p *Policy) Collect(out chan<- prometheus.Metric, prefix string, ofController bool) {
	const help = "1 while files cannot be reloaded, so that their old content is in force."
	failing := prometheus.NewDesc(prefix+"reload_failing", help, []string{"files"}, nil)
	for files, fails := range p.Failing() {
		var value float64
		if fails {
			value = 1
		}
		out <- prometheus.MustNewConstMetric(failing, prometheus.GaugeValue, value, files)
	}
	refusals := float64(p.refusalsOf(ofController).Load())
	out <- prometheus.MustNewConstMetric(RefusalsDesc(prefix), prometheus.CounterValue, refusals, "access")
}

// RefusalsDesc describes the metric in which a port also counts its refusals for other reasons.
func RefusalsDesc(prefix string) *prometheus.Desc {
	const help = "Requests and connections that were turned down."
	return prometheus.NewDesc(prefix+"refusals_total", help, []string{"reason"}, nil)
}
