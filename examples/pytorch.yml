# For pytorch/pytorch, once backendbot has taken over labels, nitpicks and ciflow tags from pytorchbot.
# Copy it to .github/backendbot.yml. To start beside pytorchbot, use `backendbot init` and docs/migrating.md.
gate: advisory

# The labels that PyTorch already uses.
backends:
  cuda: {label: "module: cuda"}
  rocm:
    label: "module: rocm"
    paths: ["third_party/composable_kernel", "tools/amd_build/**", "torch/utils/hipify/**"]
  xpu: {label: "module: xpu"}
  mps: {label: "module: mps"}
  vulkan: {label: "module: vulkan"}
  tpu: {label: "module: xla"}
  arm: {label: "module: arm"}
  x86: {label: false}

checklist:
  # These backends are tested on request: `verify` asks for the ciflow run, and the item passes with it.
  - {id: rocm-tests, ciflow: rocm-mi300}
  - {id: xpu-tests, ciflow: xpu}
  - {id: mps-tests, ciflow: mps}
  - {id: arm-tests, ciflow: linux-aarch64}
  - id: symmetric-memory
    text: Symmetric memory passes its tests on H100
    when: {paths: ["torch/csrc/distributed/c10d/symm_mem/**"]}
    ciflow: h100-symm-mem
  - id: inductor-rocm
    text: Inductor passes its tests on ROCm
    when: {backends: [rocm], paths: ["torch/_inductor/**", "test/inductor/**"]}
    ciflow: inductor-rocm

# These files are read as they are.
labeler: true
nitpicks: true
pytorch_probot: true

people:
  required_label: ["release notes: *", "topic: not user facing"]

# Dr. CI and pytorchmergebot keep their jobs.
ci: {summary: false}
merge: {enabled: false}
