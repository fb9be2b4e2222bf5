# The sandbox's invented operators. Each release lists what differs from the one before it.
# `api` gives the `spec` schema of each CRD version; the last version is the stored one.
# `kinds` gives each kind's example `spec`, and `channels` each channel's head, the default first.
lighthouse:
  about: Issues and renews TLS certificates.
  categories: Security, Networking
  capabilities: Full Lifecycle
  keywords: [tls, acme]
  kinds: {Beam: {hosts: [shop.example.com]}}
  releases:
    2.4.1:
      api:
        v1:
          properties:
            hosts: {type: array, items: {type: string}, description: Names on the certificate.}

almanac:
  about: Runs backups on a schedule.
  categories: Storage
  capabilities: Seamless Upgrades
  keywords: [backup, cron]
  kinds: {Calendar: {schedule: 0 3 * * *}}
  releases:
    0.9.0:
      api:
        v1: {properties: {schedule: {type: string, description: A cron expression.}}}

pantry:
  about: Runs in-memory caches.
  categories: Database
  capabilities: Deep Insights
  keywords: [cache, key-value]
  kinds: {Shelf: {replicas: 3, eviction: lru}}
  plurals: {Shelf: shelves}
  channels: {stable: 1.3.0, fast: 1.3.0, stable-1.2: 1.2.0}
  deprecated: {stable-1.2: This channel gets no more fixes. Use stable.}
  releases:
    1.2.0:
      api:
        v1:
          properties:
            replicas: {type: integer, minimum: 1, maximum: 5, description: How many servers run.}
            eviction: {type: string, enum: [lru, random], description: What goes first when full.}
    1.3.0:
      api:
        v1:
          properties:
            replicas: {type: integer, minimum: 1, maximum: 9, description: How many servers to run.}
            eviction: {type: string, enum: [lru, lfu, random], description: What goes first when full.}
            metrics:
              type: object
              description: Where statistics are served.
              properties: {port: {type: integer}, path: {type: string}}

granary:
  about: Runs replicated databases.
  categories: Database, Storage
  capabilities: Auto Pilot
  keywords: [sql, replication]
  kinds: {Silo: {replicas: 3, storage: 10Gi}}
  channels: {stable: 4.0.0, stable-3: 3.8.2}
  releases:
    3.7.0:
      api:
        v1beta1: &silo
          properties:
            replicas: {type: integer, minimum: 1, description: Members of the cluster.}
            storage: {type: string, description: The size of each volume.}
            legacyAuth: {type: boolean, description: Accept password logins.}
    3.8.2:
      annotations: {operatorhub.io/ui-metadata-max-k8s-version: "1.34"}
      api: {v1beta1: *silo, v1: *silo}
    4.0.0:
      annotations: {operatorhub.io/ui-metadata-max-k8s-version: "1.37", olm.skipRange: <4.0.0}
      cluster_rules:
        - {apiGroups: [""], resources: [secrets], verbs: [get, list]}
        - {apiGroups: [""], resources: [pods/exec], verbs: [create]}
      api:
        v1:
          properties:
            replicas: {type: integer, minimum: 1, maximum: 5, description: Members of the cluster.}
            storage: {type: string, description: The size of each volume.}
            backup: {type: object, properties: {bucket: {type: string}}}

semaphore:
  about: Routes alerts to the people on call.
  categories: Monitoring
  keywords: [alerts, paging]
  kinds: {Signal: {receiver: on-call}}
  releases:
    0.5.0:
      api:
        v1alpha1: {properties: {receiver: {type: string}}}

drawbridge:
  about: Runs ingress gateways.
  categories: Networking
  capabilities: Seamless Upgrades
  keywords: [ingress, proxy]
  kinds: {Gate: {port: 8443}}
  releases:
    1.0.0:
      api:
        v1: {properties: {port: {type: integer}}}
    1.1.0:
      cluster_rules:
        - {apiGroups: [networking.k8s.io], resources: [ingressclasses], verbs: [get, list, watch]}

windmill:
  about: Runs batch workers.
  categories: Big Data
  keywords: [jobs, queue]
  kinds: {Sail: {workers: 4}}
  releases:
    1.0.0:
      image_tag: missing
      api:
        v1: {properties: {workers: {type: integer}}}

# No sample subscribes to the rest.
orchard:
  about: Runs message brokers, with their topics and users.
  description: |
    ## Messaging that looks after itself

    Orchard runs **brokers** and keeps their topics and users as you declare them.

    * Rolling upgrades, one broker at a time
    * Partitions move when a `Grove` grows
    * Metrics for every topic

    Start with the [guide](https://orchard.example.com/guide).
  provider: Example Streams
  categories: Streaming & Messaging, Big Data
  capabilities: Deep Insights
  keywords: [broker, events, queue]
  namespace: orchard-system
  min_kubernetes: 1.28.0
  kinds: {Grove: {replicas: 3}, Tree: {partitions: 12}, Picker: {topics: [orders]}}
  channels: {stable: 2.1.0, fast: 2.2.0}
  deprecated: {2.0.0: It can lose messages when a broker restarts.}
  releases:
    2.0.0:
      api:
        v1:
          properties:
            replicas: {type: integer, minimum: 1}
            partitions: {type: integer, minimum: 1}
            topics: {type: array, items: {type: string}}
    2.1.0: {}
    2.2.0: {}

watchtower:
  about: Enforces admission policies in every namespace.
  provider: Example Security
  categories: Security
  capabilities: Full Lifecycle
  keywords: [policy, audit]
  modes: [AllNamespaces]
  kinds: {Lookout: {action: warn}}
  releases:
    1.4.0:
      api:
        v1: {properties: {action: {type: string, enum: [warn, deny]}}}
    1.5.0: {}

sundial:
  about: Collects traces and shows where the time goes.
  provider: Example Labs
  categories: Logging & Tracing, Monitoring
  capabilities: Seamless Upgrades
  keywords: [tracing, latency]
  modes: [OwnNamespace, SingleNamespace]
  catalogs: [sample-catalog, team-catalog]
  kinds: {Gnomon: {retention: 72h}}
  releases:
    0.7.0:
      api:
        v1alpha1: {properties: {retention: {type: string}}}

inkwell:
  about: Runs notebooks for data science.
  provider: Example Labs
  categories: AI/Machine Learning, Developer Tools
  keywords: [notebook, gpu]
  modes: [OwnNamespace]
  catalogs: [team-catalog]
  kinds: {Quill: {memory: 4Gi}}
  channels: {alpha: 0.2.0}
  releases:
    0.2.0:
      api:
        v1alpha1: {properties: {memory: {type: string}}}

telegraph:
  about: Forwards logs to a central store.
  provider: Example Streams
  categories: Logging & Tracing
  keywords: [logs]
  kinds: {Wire: {target: logs.example.com}}
  deprecated: {package: Telegraph is no longer maintained. Use Sundial.}
  releases:
    3.0.1:
      api:
        v1: {properties: {target: {type: string}}}
