name: Installers

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

# uv fetches the Python in .python-version to run the build, and the installers hold the same version.
jobs:
  windows:
    needs: build-windows
    runs-on: windows-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: windows
      - name: Install, test and uninstall
        run: |
          Start-Process (Get-Item *-setup.exe).FullName /S -Wait
          $folder = "$env:LOCALAPPDATA\Programs\CarpalKnee"
          & "$folder\carpalknee.cmd" selftest
          if ($LASTEXITCODE) { exit $LASTEXITCODE }
          Start-Process "$folder\uninstall.exe" /S -Wait
          if (Test-Path "$folder\runtime") { exit 1 }

  build-windows:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update && sudo apt-get install --yes nsis libegl1 libgl1
      - run: uv run --frozen python packaging/build.py windows
      - uses: actions/upload-artifact@v4
        with:
          name: windows
          path: dist/*.exe

  mac:
    runs-on: macos-14
    env:
      CERTIFICATE: ${{ secrets.MAC_CERTIFICATE }}
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - uses: mamba-org/setup-micromamba@v2
      - name: Take the owner's certificate, if there is one
        if: env.CERTIFICATE != ''
        env:
          PASSWORD: ${{ secrets.MAC_CERTIFICATE_PASSWORD }}
          IDENTITY: ${{ secrets.MAC_SIGNING_IDENTITY }}
          APPLE_ID: ${{ secrets.APPLE_ID }}
          APPLE_PASSWORD: ${{ secrets.APPLE_APP_PASSWORD }}
          TEAM: ${{ secrets.APPLE_TEAM_ID }}
        run: |
          security create-keychain -p "$PASSWORD" build.keychain
          security default-keychain -s build.keychain
          security set-keychain-settings build.keychain
          security unlock-keychain -p "$PASSWORD" build.keychain
          base64 --decode <<<"$CERTIFICATE" >"$RUNNER_TEMP/certificate.p12"
          security import "$RUNNER_TEMP/certificate.p12" -k build.keychain -P "$PASSWORD" -T /usr/bin/codesign
          security set-key-partition-list -S apple-tool:,apple: -s -k "$PASSWORD" build.keychain
          xcrun notarytool store-credentials carpalknee --apple-id "$APPLE_ID" --password "$APPLE_PASSWORD" --team-id "$TEAM"
          printf 'CARPALKNEE_SIGNING_IDENTITY=%s\nCARPALKNEE_NOTARY_PROFILE=carpalknee\n' "$IDENTITY" >>"$GITHUB_ENV"
      - run: uv run --frozen python packaging/build.py mac
      - name: Test it from the read-only disk image
        run: |
          hdiutil attach dist/*.dmg -mountpoint "$RUNNER_TEMP/image"
          "$RUNNER_TEMP/image/CarpalKnee.app/Contents/MacOS/carpalknee" selftest
      - uses: actions/upload-artifact@v4
        with:
          name: mac
          path: dist/*.dmg
