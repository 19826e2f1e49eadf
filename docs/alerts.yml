# Prometheus alert rules for namesrv. They assume that its job is called "namesrv".
groups:
  - name: namesrv
    rules:
      - alert: NamesrvDown
        expr: up{job="namesrv"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot be scraped."}
      - alert: NamesrvHasNoBrokers
        expr: namesrv_brokers == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No broker is registered with {{ $labels.instance }}, so its clients get no routes."}
      - alert: NamesrvGroupWithoutMaster
        expr: namesrv_groups_without_master > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} broker groups have no master."}
      - alert: NamesrvServersDisagree
        expr: max by (job) (namesrv_brokers) != min by (job) (namesrv_brokers)
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Some broker reaches only some name servers; namesrv diff names it."}
      - alert: NamesrvPeerNotFollowed
        expr: namesrv_peer_followed == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot follow its peer {{ $labels.peer }}; namesrv peers says why."}
      - alert: NamesrvPeersDisagree
        expr: namesrv_peer_disagreement_seconds > 60
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} and {{ $labels.peer }} disagree on {{ $labels.about }}; namesrv diff shows how."}
      - alert: NamesrvBrokersSecondHand
        expr: namesrv_second_hand_brokers > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} brokers do not reach {{ $labels.instance }}, which routes them on a peer's word."}
      - alert: NamesrvRaftHasNoLeader
        expr: namesrv_raft_has_leader == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} knows no leader for {{ $labels.group }}, so writes fail; namesrv peers, or namesrv controller status, says why."}
      - alert: NamesrvRaftNotWhole
        expr: namesrv_raft_whole == 0 and namesrv_raft_has_leader == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The voters for {{ $labels.group }} are not the listed servers, or one cannot write; namesrv peers, or namesrv controller status, says why."}
      - alert: NamesrvControllerNodeAbsent
        expr: namesrv_controller_absent_nodes > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} of the controller's nodes are down or cannot write; namesrv controller status says which."}
      - alert: NamesrvGroupsCannotFailOver
        expr: namesrv_controller_groups_without_failover > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} broker groups could not fail over now; namesrv controller status says which, and why."}
      - alert: NamesrvControllerStateStale
        expr: namesrv_controller_stale_groups > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The controller's state of {{ $value }} groups is lost or out of date, so it refuses their elections; see namesrv controller rebuild."}
      - alert: NamesrvGroupsUnconfirmed
        expr: namesrv_controller_unconfirmed_groups > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} groups get no elections until all their brokers have been heard; namesrv controller status says which."}
      - alert: NamesrvMastersChanging
        expr: sum without (reason) (delta(namesrv_controller_elections_total{reason=~"timeout|disconnected|restarted"}[10m])) > 0
        labels: {severity: info}
        annotations: {summary: "A master has been lost; namesrv controller status lists the elections."}
      - alert: NamesrvBrokerNearlySilent
        expr: namesrv_heartbeat_age_max_ratio > 0.6
        labels: {severity: warning}
        annotations: {summary: "A broker has used {{ $value | humanizePercentage }} of its timeout."}
      - alert: NamesrvBrokersTimingOut
        expr: increase(namesrv_evictions_total{reason="timeout"}[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has evicted a silent broker."}
      - alert: NamesrvBrokersStayProvisional
        expr: namesrv_provisional_brokers > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Brokers from a snapshot or a lost peer have not registered in full."}
      - alert: NamesrvSnapshotsFailing
        expr: increase(namesrv_snapshot_failures_total[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot write its {{ $labels.kind }} snapshot."}
      - alert: NamesrvDataReadOnly
        expr: namesrv_data_read_only == 1
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot use its data folder, and refuses KV writes; its log says why."}
      - alert: NamesrvMasterLacksTopics
        expr: namesrv_masters_lacking_topics > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} new masters refuse topics that they had not copied; the log names them."}
      - alert: NamesrvRivalMasters
        expr: namesrv_groups_with_rival_masters > 0
        labels: {severity: critical}
        annotations: {summary: "In {{ $value }} groups two brokers take id 0 in turn; namesrv brokers names them."}
      - alert: NamesrvGroupLost
        expr: namesrv_lost_groups > 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} groups have lost their last broker within the hour; namesrv brokers says which."}
      - alert: NamesrvGroupOutOfService
        expr: namesrv_drained_groups + namesrv_wiped_groups > 0
        for: 6h
        labels: {severity: info}
        annotations: {summary: "A group has been drained or wiped for hours; namesrv brokers says which."}
      - alert: NamesrvBrokerNotMapped
        expr: namesrv_unmapped_brokers > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The addressFile has no entry for {{ $value }} brokers, for {{ $labels.audience }}; namesrv brokers says which."}
      - alert: NamesrvReloadFailing
        expr: namesrv_reload_failing == 1
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot reload its {{ $labels.files }} files, so its next start would fail."}
      - alert: NamesrvPanicking
        expr: increase(namesrv_actor_restarts_total[10m]) > 0 or increase(namesrv_connection_panics_total[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has recovered from a panic; its log has the stack."}
      - alert: NamesrvBacklog
        expr: namesrv_mailbox_depth > 1000
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.actor }} actor is falling behind."}
      - alert: NamesrvSlowDisk
        expr: increase(namesrv_actor_late_seconds_total{actor=~"kv|settings|snapshot"}[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.actor }} actor of {{ $labels.instance }} has waited over a second for the disk. Routing goes on."}
      - alert: NamesrvWatchesLate
        expr: increase(namesrv_actor_late_seconds_total{actor="watch"}[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Watchers of {{ $labels.instance }} have heard of changes over a second late. Routing goes on."}
      - alert: NamesrvRoutingLate
        expr: increase(namesrv_actor_late_seconds_total{actor=~"supervisor|route|channel"}[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Registrations or evictions on {{ $labels.instance }} have waited over a second for the {{ $labels.actor }} actor."}
      - alert: NamesrvLogNotRead
        expr: increase(namesrv_log_lines_dropped_total[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is dropping log lines, because its standard error is not being read."}
      - alert: NamesrvRefusingPeers
        expr: rate(namesrv_refusals_total{reason!="other_protocol"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} keeps refusing clients: {{ $labels.reason }}."}
