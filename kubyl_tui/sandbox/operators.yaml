# The sandbox's invented operators. Each release lists what differs from the one before it.
# `api` gives the `spec` schema of each CRD version; the last version is the stored one.
lighthouse:
  about: Issues and renews TLS certificates.
  kind: Beam
  releases:
    2.4.1:
      api:
        v1:
          properties:
            hosts: {type: array, items: {type: string}, description: Names on the certificate.}

almanac:
  about: Runs backups on a schedule.
  kind: Calendar
  releases:
    0.9.0:
      api:
        v1: {properties: {schedule: {type: string, description: A cron expression.}}}

pantry:
  about: Runs in-memory caches.
  kind: Shelf
  plural: shelves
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
  kind: Silo
  releases:
    3.7.0:
      api:
        v1beta1: &silo
          properties:
            replicas: {type: integer, minimum: 1, description: Members of the cluster.}
            storage: {type: string, description: The size of each volume.}
            legacyAuth: {type: boolean, description: Accept password logins.}
    3.8.2:
      api: {v1beta1: *silo, v1: *silo}
    4.0.0:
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
  kind: Signal
  releases:
    0.5.0:
      api:
        v1alpha1: {properties: {receiver: {type: string}}}

drawbridge:
  about: Runs ingress gateways.
  kind: Gate
  releases:
    1.0.0:
      api:
        v1: {properties: {port: {type: integer}}}
    1.1.0:
      cluster_rules:
        - {apiGroups: [networking.k8s.io], resources: [ingressclasses], verbs: [get, list, watch]}

windmill:
  about: Runs batch workers.
  kind: Sail
  releases:
    1.0.0:
      image_tag: missing
      api:
        v1: {properties: {workers: {type: integer}}}
