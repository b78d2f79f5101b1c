appId: dev.psp.desktop
artifactName: psp-desktop-${version}-${os}-${arch}.${ext}
icon: ../ui/desktop/icon.svg
directories:
  output: installers
files:
  - dist/main
  - dist/ui/desktop
# The controller lists its page's folder and starts Node scripts, as it does outside Electron.
asar: false
# The one native module comes built.
npmRebuild: false
win:
  target: nsis
nsis:
  oneClick: false
  allowToChangeInstallationDirectory: true
mac:
  target: dmg
  category: public.app-category.productivity
  # Signed ad hoc, which Apple's processors need. A hardened runtime would refuse that signature's libraries.
  identity: "-"
  hardenedRuntime: false
linux:
  target: deb
  category: Network
  executableName: psp-desktop
  maintainer: PSP contributors
