package dev.outfall.storage;

/**
 * A file on its way.
 *
 * @param staging a path that no other file uses, on the same disk or in the same bucket
 * @param target where it appears
 */
public record Staged(String staging, String target) {}
