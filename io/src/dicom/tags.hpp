// The attributes that are read (some are also written), each with its type, which a file with implicit VRs
// does not store.
#pragma once

#include <cstdint>
#include <ostream>

namespace drrkit::io {

struct Tag {
  enum class Type { text, uint16, int16, uint32, float32, sequence };

  std::uint32_t id;
  const char* name;
  Type type = Type::text;
};

/// "Rows (0028,0010)"
std::ostream& operator<<(std::ostream& out, const Tag& key);

namespace tag {

using enum Tag::Type;

constexpr Tag kMediaSopClass{0x00020002, "MediaStorageSOPClassUID"};
constexpr Tag kTransferSyntax{0x00020010, "TransferSyntaxUID"};
constexpr Tag kCharacterSet{0x00080005, "SpecificCharacterSet"};
constexpr Tag kImageType{0x00080008, "ImageType"};
constexpr Tag kSopClass{0x00080016, "SOPClassUID"};
constexpr Tag kAcquisitionTime{0x00080032, "AcquisitionTime"};
constexpr Tag kModality{0x00080060, "Modality"};
constexpr Tag kCodeValue{0x00080100, "CodeValue"};
constexpr Tag kCodeMeaning{0x00080104, "CodeMeaning"};
constexpr Tag kSeriesDescription{0x0008103E, "SeriesDescription"};
constexpr Tag kReferencedFrame{0x00081160, "ReferencedFrameNumber"};
constexpr Tag kFrameType{0x00089007, "FrameType"};
constexpr Tag kPatientName{0x00100010, "PatientName"};
constexpr Tag kPatientId{0x00100020, "PatientID"};
constexpr Tag kSliceThickness{0x00180050, "SliceThickness"};
constexpr Tag kKvp{0x00180060, "KVP"};
constexpr Tag kSliceSpacing{0x00180088, "SpacingBetweenSlices"};
constexpr Tag kTriggerTime{0x00181060, "TriggerTime"};
constexpr Tag kSourceToDetector{0x00181110, "DistanceSourceToDetector"};
constexpr Tag kSourceToPatient{0x00181111, "DistanceSourceToPatient"};
constexpr Tag kMagnification{0x00181114, "EstimatedRadiographicMagnificationFactor"};
constexpr Tag kTableVerticalIncrement{0x00181135, "TableVerticalIncrement"};
constexpr Tag kTableLateralIncrement{0x00181136, "TableLateralIncrement"};
constexpr Tag kTableLongitudinalIncrement{0x00181137, "TableLongitudinalIncrement"};
constexpr Tag kImagerPixelSpacing{0x00181164, "ImagerPixelSpacing"};
constexpr Tag kColumnAngulation{0x00181450, "ColumnAngulation"};
constexpr Tag kPositionerType{0x00181508, "PositionerType"};
constexpr Tag kPrimaryAngle{0x00181510, "PositionerPrimaryAngle"};
constexpr Tag kSecondaryAngle{0x00181511, "PositionerSecondaryAngle"};
constexpr Tag kPrimaryIncrement{0x00181520, "PositionerPrimaryAngleIncrement"};
constexpr Tag kSecondaryIncrement{0x00181521, "PositionerSecondaryAngleIncrement"};
constexpr Tag kDetectorPrimaryAngle{0x00181530, "DetectorPrimaryAngle"};
constexpr Tag kDetectorSecondaryAngle{0x00181531, "DetectorSecondaryAngle"};
constexpr Tag kSliceLocations{0x00182005, "SliceLocationVector"};
constexpr Tag kPatientPosition{0x00185100, "PatientPosition"};
constexpr Tag kViewPosition{0x00185101, "ViewPosition"};
constexpr Tag kFieldRotation{0x00187032, "FieldOfViewRotation"};
constexpr Tag kFieldFlip{0x00187034, "FieldOfViewHorizontalFlip"};
constexpr Tag kSourceToIsocentre{0x00189402, "DistanceSourceToIsocenter", float32};
constexpr Tag kPatientColumnAngulation{0x00189447, "ColumnAngulationPatient", float32};
constexpr Tag kSeriesUid{0x0020000E, "SeriesInstanceUID"};
constexpr Tag kSeriesNumber{0x00200011, "SeriesNumber"};
constexpr Tag kAcquisitionNumber{0x00200012, "AcquisitionNumber"};
constexpr Tag kInstanceNumber{0x00200013, "InstanceNumber"};
constexpr Tag kPatientOrientation{0x00200020, "PatientOrientation"};
constexpr Tag kImagePosition{0x00200032, "ImagePositionPatient"};
constexpr Tag kImageOrientation{0x00200037, "ImageOrientationPatient"};
constexpr Tag kTemporalPosition{0x00200100, "TemporalPositionIdentifier"};
constexpr Tag kTemporalIndex{0x00209128, "TemporalPositionIndex", uint32};
constexpr Tag kFrameAcquisitionNumber{0x00209156, "FrameAcquisitionNumber", uint16};
constexpr Tag kConcatenationUid{0x00209161, "ConcatenationUID"};
constexpr Tag kConcatenationPart{0x00209162, "InConcatenationNumber", uint16};
constexpr Tag kConcatenationParts{0x00209163, "InConcatenationTotalNumber", uint16};
constexpr Tag kCardiacPhase{0x00209241, "NominalPercentageOfCardiacPhase", float32};
constexpr Tag kRespiratoryPhase{0x00209245, "NominalPercentageOfRespiratoryPhase", float32};
constexpr Tag kSamplesPerPixel{0x00280002, "SamplesPerPixel", uint16};
constexpr Tag kPhotometric{0x00280004, "PhotometricInterpretation"};
constexpr Tag kPlanarConfiguration{0x00280006, "PlanarConfiguration", uint16};
constexpr Tag kFrameCount{0x00280008, "NumberOfFrames"};
constexpr Tag kRows{0x00280010, "Rows", uint16};
constexpr Tag kColumns{0x00280011, "Columns", uint16};
constexpr Tag kPixelSpacing{0x00280030, "PixelSpacing"};
constexpr Tag kBitsAllocated{0x00280100, "BitsAllocated", uint16};
constexpr Tag kBitsStored{0x00280101, "BitsStored", uint16};
constexpr Tag kHighBit{0x00280102, "HighBit", uint16};
constexpr Tag kPixelRepresentation{0x00280103, "PixelRepresentation", uint16};
constexpr Tag kPaddingValue{0x00280120, "PixelPaddingValue", uint16};
constexpr Tag kPaddingLimit{0x00280121, "PixelPaddingRangeLimit", uint16};
constexpr Tag kIntensityRelationship{0x00281040, "PixelIntensityRelationship"};
constexpr Tag kIntensitySign{0x00281041, "PixelIntensityRelationshipSign", int16};
constexpr Tag kIntercept{0x00281052, "RescaleIntercept"};
constexpr Tag kSlope{0x00281053, "RescaleSlope"};
constexpr Tag kRescaleType{0x00281054, "RescaleType"};
constexpr Tag kRedDescriptor{0x00281101, "RedPaletteColorLookupTableDescriptor", uint16};
constexpr Tag kGreenDescriptor{0x00281102, "GreenPaletteColorLookupTableDescriptor", uint16};
constexpr Tag kBlueDescriptor{0x00281103, "BluePaletteColorLookupTableDescriptor", uint16};
constexpr Tag kRedPalette{0x00281201, "RedPaletteColorLookupTableData", uint16};
constexpr Tag kGreenPalette{0x00281202, "GreenPaletteColorLookupTableData", uint16};
constexpr Tag kBluePalette{0x00281203, "BluePaletteColorLookupTableData", uint16};
constexpr Tag kModalityLut{0x00283000, "ModalityLUTSequence", sequence};
constexpr Tag kLutDescriptor{0x00283002, "LUTDescriptor", uint16};
constexpr Tag kLutData{0x00283006, "LUTData", uint16};
constexpr Tag kIntensityLuts{0x00289422, "PixelIntensityRelationshipLUTSequence", sequence};
constexpr Tag kLutFunction{0x00289474, "LUTFunction"};
constexpr Tag kViewCode{0x00540220, "ViewCodeSequence", sequence};
constexpr Tag kViewModifiers{0x00540222, "ViewModifierCodeSequence", sequence};
constexpr Tag kSegmentationType{0x00620001, "SegmentationType"};
constexpr Tag kSegments{0x00620002, "SegmentSequence", sequence};
constexpr Tag kSegmentNumber{0x00620004, "SegmentNumber", uint16};
constexpr Tag kSegmentLabel{0x00620005, "SegmentLabel"};
constexpr Tag kReferencedSegment{0x0062000B, "ReferencedSegmentNumber", uint16};
constexpr Tag kMaximumFraction{0x0062000E, "MaximumFractionalValue", uint16};
constexpr Tag kRtImagePlane{0x3002000C, "RTImagePlane"};
constexpr Tag kReceptorTranslation{0x3002000D, "XRayImageReceptorTranslation"};
constexpr Tag kReceptorAngle{0x3002000E, "XRayImageReceptorAngle"};
constexpr Tag kRtImageOrientation{0x30020010, "RTImageOrientation"};
constexpr Tag kRtPixelSpacing{0x30020011, "ImagePlanePixelSpacing"};
constexpr Tag kRtImagePosition{0x30020012, "RTImagePosition"};
constexpr Tag kSourceToAxis{0x30020022, "RadiationMachineSAD"};
constexpr Tag kRtSourceToImage{0x30020026, "RTImageSID"};
constexpr Tag kExposures{0x30020030, "ExposureSequence", sequence};
constexpr Tag kFrameOffsets{0x3004000C, "GridFrameOffsetVector"};
constexpr Tag kFramesOfReference{0x30060010, "ReferencedFrameOfReferenceSequence", sequence};
constexpr Tag kRtStudies{0x30060012, "RTReferencedStudySequence", sequence};
constexpr Tag kRtSeries{0x30060014, "RTReferencedSeriesSequence", sequence};
constexpr Tag kContourImages{0x30060016, "ContourImageSequence", sequence};
constexpr Tag kRois{0x30060020, "StructureSetROISequence", sequence};
constexpr Tag kRoiNumber{0x30060022, "ROINumber"};
constexpr Tag kRoiName{0x30060026, "ROIName"};
constexpr Tag kRoiContours{0x30060039, "ROIContourSequence", sequence};
constexpr Tag kContours{0x30060040, "ContourSequence", sequence};
constexpr Tag kContourType{0x30060042, "ContourGeometricType"};
constexpr Tag kContourData{0x30060050, "ContourData"};
constexpr Tag kReferencedRoi{0x30060084, "ReferencedROINumber"};
constexpr Tag kGantryAngle{0x300A011E, "GantryAngle"};
constexpr Tag kCouchAngle{0x300A0122, "PatientSupportAngle"};
constexpr Tag kTableEccentricAngle{0x300A0125, "TableTopEccentricAngle"};
constexpr Tag kTableVertical{0x300A0128, "TableTopVerticalPosition"};
constexpr Tag kTableLongitudinal{0x300A0129, "TableTopLongitudinalPosition"};
constexpr Tag kTableLateral{0x300A012A, "TableTopLateralPosition"};
constexpr Tag kIsocentre{0x300A012C, "IsocenterPosition"};
constexpr Tag kTablePitch{0x300A0140, "TableTopPitchAngle", float32};
constexpr Tag kTableRoll{0x300A0144, "TableTopRollAngle", float32};
constexpr Tag kGantryPitch{0x300A014A, "GantryPitchAngle", float32};
constexpr Tag kSharedGroups{0x52009229, "SharedFunctionalGroupsSequence", sequence};
constexpr Tag kFrameGroups{0x52009230, "PerFrameFunctionalGroupsSequence", sequence};
constexpr Tag kFloatPixelData{0x7FE00008, "FloatPixelData"};
constexpr Tag kDoublePixelData{0x7FE00009, "DoubleFloatPixelData"};
constexpr Tag kPixelData{0x7FE00010, "PixelData"};

// drrkit's private block, in the X-rays that it writes.
constexpr Tag kOwnCreator{0x0D770010, "PrivateCreator"};
/// A camera file, with the CT's centre as its origin.
constexpr Tag kOwnCamera{0x0D771001, "drrkit's camera"};
/// The value that a stored 0 stands for, and what each stored step adds to it.
constexpr Tag kOwnScale{0x0D771002, "drrkit's scale"};

}  // namespace tag
}  // namespace drrkit::io
