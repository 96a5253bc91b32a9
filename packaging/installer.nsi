; A per-user installer, which needs no administrator. /S installs silently, and /D=FOLDER chooses where.
Target amd64-unicode
SetCompressor lzma
RequestExecutionLevel user
ManifestDPIAware true
Name "CarpalKnee"
OutFile "${OUTPUT}"

!include MUI2.nsh
!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\CarpalKnee"
!define VERB "Software\Classes\SystemFileAssociations\.h5\shell\CarpalKnee"
!define PYTHONW "$INSTDIR\runtime\pythonw.exe"
!define START "-I -m carpalknee_app"
!define ICON "$INSTDIR\runtime\carpalknee.ico"
; This folder is on every user's path already, so the path itself is left alone.
!define ON_PATH "$LOCALAPPDATA\Microsoft\WindowsApps"
InstallDir "$LOCALAPPDATA\Programs\CarpalKnee"
InstallDirRegKey HKCU "${ENTRY}" InstallLocation

!define MUI_ICON "${STAGE}/runtime/carpalknee.ico"
!define MUI_UNICON "${STAGE}/runtime/carpalknee.ico"
!define MUI_WELCOMEPAGE_TEXT "This installs CarpalKnee ${VERSION} for you alone.$\r$\n$\r$\nIt is research software, and no certified medical device."
!define MUI_FINISHPAGE_RUN "${PYTHONW}"
!define MUI_FINISHPAGE_RUN_PARAMETERS "${START}"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Only a runtime that holds our icon is ours. Its library cannot be opened for writing while the program runs.
; python3.dll has that name in every version, so this holds for an upgrade from an older Python too.
!macro RemoveRuntime
  ${If} ${FileExists} "${ICON}"
    ClearErrors
    FileOpen $0 "$INSTDIR\runtime\python3.dll" a
    ${If} ${Errors}
      MessageBox MB_OK|MB_ICONEXCLAMATION "Close CarpalKnee, and try again." /SD IDOK
      SetErrorLevel 2
      Quit
    ${EndIf}
    FileClose $0
    RMDir /r "$INSTDIR\runtime"
  ${EndIf}
!macroend

!macro WriteCommand path python
  FileOpen $0 "${path}" w
  FileWrite $0 '@"${python}" ${START} %*$\r$\n'
  FileClose $0
!macroend

Section
  !insertmacro RemoveRuntime
  SetOutPath "$INSTDIR"
  SetDetailsPrint textonly
  File /r "${STAGE}/runtime"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  ; A command file cannot hold a path outside the console's code page, such as some users' names.
  !insertmacro WriteCommand "$INSTDIR\carpalknee.cmd" "%~dp0runtime\python.exe"
  ${If} $INSTDIR == "$LOCALAPPDATA\Programs\CarpalKnee"
    CreateDirectory "${ON_PATH}"
    !insertmacro WriteCommand "${ON_PATH}\carpalknee.cmd" "%LOCALAPPDATA%\Programs\CarpalKnee\runtime\python.exe"
  ${EndIf}
  SetOutPath "$DOCUMENTS"
  CreateShortcut "$SMPROGRAMS\CarpalKnee.lnk" "${PYTHONW}" "${START}" "${ICON}"

  ; .h5 belongs to many programs, so this adds to its menus and takes nothing over.
  WriteRegStr HKCU "Software\Classes\CarpalKnee.Project" "" "CarpalKnee project"
  WriteRegStr HKCU "Software\Classes\CarpalKnee.Project\DefaultIcon" "" "${ICON}"
  WriteRegStr HKCU "Software\Classes\CarpalKnee.Project\Application" ApplicationName "CarpalKnee"
  WriteRegStr HKCU "Software\Classes\CarpalKnee.Project\Application" ApplicationIcon "${ICON}"
  WriteRegStr HKCU "Software\Classes\CarpalKnee.Project\shell\open\command" "" '"${PYTHONW}" ${START} "%1"'
  WriteRegStr HKCU "Software\Classes\.h5\OpenWithProgids" "CarpalKnee.Project" ""
  WriteRegStr HKCU "${VERB}" "" "Open in CarpalKnee"
  WriteRegStr HKCU "${VERB}" Icon "${ICON}"
  WriteRegStr HKCU "${VERB}\command" "" '"${PYTHONW}" ${START} "%1"'

  WriteRegStr HKCU "${ENTRY}" DisplayName "CarpalKnee"
  WriteRegStr HKCU "${ENTRY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${ENTRY}" DisplayIcon "${ICON}"
  WriteRegStr HKCU "${ENTRY}" InstallLocation "$INSTDIR"
  WriteRegStr HKCU "${ENTRY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${ENTRY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${ENTRY}" EstimatedSize ${KILOBYTES}
  WriteRegDWORD HKCU "${ENTRY}" NoModify 1
  WriteRegDWORD HKCU "${ENTRY}" NoRepair 1

  ; The kernels are compiled for this very processor. After a silent install, the first launch does it.
  ${IfNot} ${Silent}
    DetailPrint "Preparing the program for this computer. This takes a minute or two."
    ExecWait '"${PYTHONW}" -I -m carpalknee_app.workflows.warm_up'
  ${EndIf}
SectionEnd

Section Uninstall
  !insertmacro RemoveRuntime
  Delete "$INSTDIR\carpalknee.cmd"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR" ; which fails, rightly, if the user keeps anything there
  RMDir /r "$LOCALAPPDATA\CarpalKnee\Cache"
  Delete "${ON_PATH}\carpalknee.cmd"
  Delete "$SMPROGRAMS\CarpalKnee.lnk"
  DeleteRegKey HKCU "${ENTRY}"
  DeleteRegKey HKCU "${VERB}"
  DeleteRegKey HKCU "Software\Classes\CarpalKnee.Project"
  DeleteRegValue HKCU "Software\Classes\.h5\OpenWithProgids" "CarpalKnee.Project"
SectionEnd
