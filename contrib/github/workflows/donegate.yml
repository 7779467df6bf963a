name: donegate

# This event takes the workflow and the action from your own branch, so a pull request cannot edit its own check.
# Add no step that runs the pull request's code.
on:
  pull_request_target:
    types: [opened, reopened, synchronize, edited, labeled, unlabeled]

permissions:
  contents: read
  pull-requests: read

jobs:
  donegate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/donegate
        with:
          url: ${{ vars.DONEGATE_URL }}
          sha256: ${{ vars.DONEGATE_SHA256 }}
