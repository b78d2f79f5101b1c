# Registers a Task Scheduler task that refreshes every stored login each 15 minutes, as you.
$action = New-ScheduledTaskAction -Execute (Get-Command psp.cmd).Source -Argument "refresh --all"
$trigger = New-ScheduledTaskTrigger -Once -At (Get-Date) -RepetitionInterval (New-TimeSpan -Minutes 15)
$settings = New-ScheduledTaskSettingsSet -MultipleInstances IgnoreNew -StartWhenAvailable -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries
Register-ScheduledTask -TaskName "PSP refresh" -Action $action -Trigger $trigger -Settings $settings
