# For ROCm/TheRock. Copy it to .github/backendbot.yml.
gate: advisory

backends:
  rocm:
    # Nearly every change here is a ROCm change, and any new label restarts multi_arch_ci.yml.
    label: false

checklist:
  # Pull request CI builds a few GPU families. A release run builds the one that the change names.
  - id: release
    text: Trigger a release workflow to verify the PyTorch build for {arch}
    when: {backends: [rocm], paths: ["external-builds/pytorch/**"]}
    workflow: multi_arch_release.yml
    inputs:
      release_type: dev  # the only channel that can be dispatched: packages go to the development bucket
      linux_amdgpu_families: "{arch}"
      windows_amdgpu_families: none  # left out, it would build gfx110x as well
      build_pytorch: true
      python_version: "3.12"  # left out, it would build every Python version
    # The family names of build_tools/github_actions/amdgpu_family_matrix.py. Any other name fails the run.
    archs:
      gfx900: gfx900
      gfx906: gfx906
      gfx908: gfx908
      gfx90a: gfx90a
      gfx90c: gfx90c
      gfx942: gfx94x
      gfx950: gfx950
      gfx1010: gfx101x
      gfx1011: gfx101x
      gfx1012: gfx101x
      gfx1030: gfx103x
      gfx1031: gfx103x
      gfx1032: gfx103x
      gfx1033: gfx103x
      gfx1034: gfx103x
      gfx1035: gfx103x
      gfx1036: gfx103x
      gfx1100: gfx110x
      gfx1101: gfx110x
      gfx1102: gfx110x
      gfx1103: gfx110x
      gfx1150: gfx1150
      gfx1151: gfx1151
      gfx1152: gfx1152
      gfx1153: gfx1153
      gfx1200: gfx120x
      gfx1201: gfx120x
      gfx1250: gfx125x
    # The release starts the wheels as a run of its own. Its title holds the ROCm version, which for a dev
    # release ends in the commit id, and then the family.
    then:
      workflow: multi_arch_release_linux_pytorch_wheels.yml
      title: "*{sha}*{arch}*"
      jobs: ["Build | *"]

# The headings of .github/pull_request_template.md.
description:
  sections: [Test Plan, Test Result]
