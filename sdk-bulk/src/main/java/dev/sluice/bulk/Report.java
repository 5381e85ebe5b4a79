package dev.sluice.bulk;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * How a run ended.
 *
 * @param file the output; after a stop, a file beside it with the rows finished so far, if any
 * @param stopped why the run ended with rows pending, and how to go on
 * @param failures the ids and reasons of the first few failed rows
 */
public record Report(
    Progress progress, Optional<Path> file, Optional<String> stopped, List<String> failures) {}
