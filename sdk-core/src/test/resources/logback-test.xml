<configuration>
  <!-- Tests provoke warnings by the thousand; those that check the log attach their own appender. -->
  <root level="OFF"/>
</configuration>
