name: donegate
description: Fails a pull request whose work is unfinished. It runs none of the pull request's code.

inputs:
  url:
    description: Where to download the program. With none, it is taken from the PATH.
    default: ""
  sha256:
    description: The checksum of the file at `url`.
    default: ""
  label:
    description: The label with which a maintainer defers what holds.
    default: defer-unfinished
  options:
    description: More options for `donegate check`, separated by white space.
    default: ""
  token:
    description: Reads who set the label, and when.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Install donegate
      if: inputs.url != ''
      shell: bash
      env:
        URL: ${{ inputs.url }}
        SHA256: ${{ inputs.sha256 }}
      run: |
        folder=$(mktemp -d)
        curl --fail --silent --show-error --location --retry 3 --output "$folder/donegate" "$URL"
        found=$({ sha256sum || shasum -a 256; } <"$folder/donegate")
        if [ "${found%% *}" != "$SHA256" ]; then
          echo "::error::The input sha256 is not the checksum of the file at url."
          exit 1
        fi
        chmod +x "$folder/donegate"
        echo "$folder" >>"$GITHUB_PATH"

    - name: Check the change
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        LABEL: ${{ inputs.label }}
        OPTIONS: ${{ inputs.options }}
      run: |
        set -f
        donegate check --fetch --defer-label "$LABEL" --format github --write "markdown=$GITHUB_STEP_SUMMARY" $OPTIONS
