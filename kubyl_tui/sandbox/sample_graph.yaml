# An operator with an upgrade graph to explore, in the form of operators.yaml. Besides:
# a channel may be `FIRST to HEAD`, and a release may give `replaces`, `skips` and its `kinds`.
# `support` gives each minor version's last year of full support, counted from this year.
ferry:
  about: Copies volumes between clusters.
  categories: Storage
  capabilities: Seamless Upgrades
  keywords: [migration, volumes]
  kinds: {Crossing: {volume: orders, every: 1h}, Timetable: {volume: orders}}
  channels: {stable: 1.1.0 to 2.0.0, fast: 1.3.0 to 2.2.0, stable-1.1: 1.1.1}
  deprecated:
    stable-1.1: This channel gets no more fixes. Use stable.
    1.2.0: It can copy a volume twice. Use 1.2.1.
  support: {"1.0": -3, "1.1": -2, "1.2": 0, "1.3": 1, "2.0": 2, "2.1": 2, "2.2": 3}
  releases:
    1.0.0:
      api:
        v1:
          properties:
            volume: {type: string, description: The claim to copy.}
            every: {type: string, description: How often it is copied.}
    1.1.0: {}
    1.1.1: {}
    1.2.0: {}
    1.2.1: {replaces: 1.1.1, skips: [1.2.0]}
    1.3.0:
      api:
        v1:
          properties:
            volume: {type: string, description: The claim to copy.}
            every: {type: string, description: How often it is copied.}
            compress: {type: boolean, description: Compress it on the way.}
    2.0.0:
      kinds: [Crossing]
      cluster_rules:
        - {apiGroups: [""], resources: [secrets], verbs: [get, list]}
    2.1.0: {}
    2.2.0:
      annotations: {olm.skipRange: ">=2.1.0 <2.2.0"}
