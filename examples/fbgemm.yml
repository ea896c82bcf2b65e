# For pytorch/FBGEMM. Copy it to .github/backendbot.yml.
gate: advisory

backends:
  cuda: {label: "module: cuda"}
  rocm: {label: "module: rocm"}

checklist:
  # The GPU workflows name their backend, but their jobs do not.
  - id: cuda-tests
    checks: ["FBGEMM GPU/GenAI/HSTU CUDA CI / build / *", "FBGEMM GPU/GenAI/HSTU CUDA CI / test / *"]
  - id: rocm-tests
    checks:
      - FBGEMM GPU/GenAI ROCm CI / build_artifact*
      - FBGEMM GPU/GenAI ROCm CI / test_and_publish_artifact*

  - id: release
    text: Trigger a release workflow to verify the CUDA packages
    when:
      backends: [cuda]
      paths: ["fbgemm_gpu/{setup.py,CMakeLists.txt}", "fbgemm_gpu/cmake/**", "cmake/modules/**"]
    required: false
    workflow: fbgemm_gpu_release_cuda.yml
    inputs:
      pytorch-channel: test
      publish-to-pypi: false  # written out, so that a change of the default cannot publish a pull request

  - id: generated-kernels
    text: Read the code that these templates generate for both CUDA and ROCm, whose warps differ in size
    when: {paths: ["fbgemm_gpu/codegen/genscript/**"]}
    required: false
