package dev.outfall.migrate;

import dev.outfall.api.OutfallException;
import dev.outfall.engine.Report;
import dev.outfall.engine.Verification;
import dev.outfall.jdbc.ddl.LeftBehind;
import java.util.List;
import java.util.Optional;

/**
 * How a migration or a cutover ended.
 *
 * @param rows the last run that copied rows
 * @param verification absent if it was not reached, or if no rows were copied
 * @param ready whether the application may use the copy
 */
public record MigrationReport(
    int tables,
    List<LeftBehind> leftBehind,
    List<String> notes,
    Optional<Report> rows,
    Optional<Verification> verification,
    Optional<OutfallException> error,
    boolean ready) {}
