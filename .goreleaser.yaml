# "make dist" runs this, and then writes the krew index from the archives' checksums.
version: 2
project_name: releaseproof

builds:
  - &build
    id: release-pull
    main: ./plugins/cmd/kubectl-release_pull
    binary: kubectl-release_pull
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/releaseproof/releaseproof/internal/cli.version={{ .Env.VERSION }}"]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
  - {<<: *build, id: variant-facts, main: ./plugins/cmd/kubectl-variant_facts, binary: kubectl-variant_facts}
  - {<<: *build, id: rollout-audit, main: ./plugins/cmd/kubectl-rollout_audit, binary: kubectl-rollout_audit}
  - {<<: *build, id: release-receipts, main: ./plugins/cmd/kubectl-release_receipts, binary: kubectl-release_receipts}
  - {<<: *build, id: cub, main: ./plugins/cmd/cub-releaseproof, binary: cub-releaseproof}

# cub takes a release's first .tar.gz for its platform, so the archives for krew are all zip files.
archives:
  - &archive
    id: release-pull
    ids: [release-pull]
    formats: [zip]
    name_template: "{{ .Binary }}_{{ .Env.VERSION }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE]
  - {<<: *archive, id: variant-facts, ids: [variant-facts]}
  - {<<: *archive, id: rollout-audit, ids: [rollout-audit]}
  - {<<: *archive, id: release-receipts, ids: [release-receipts]}
  - <<: *archive
    id: cub
    ids: [cub]
    formats: [tar.gz]
    # cub runs no install hook for an archive, so the manifest is packed with the binary.
    files: [LICENSE, {src: "{{ .Env.CUB_MANIFESTS }}/{{ .Os }}/cub-plugin.yaml", strip_parent: true}]

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Env.VERSION }}"
